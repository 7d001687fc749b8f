/** Extracts a backlog's task sections and their fields from its headings, prose, code blocks and comments. */
const FIELD_NAME_PATTERNS = {
  priority: /^priority$/,
  status: /^status$/,
  dependencies: /^(dependenc(ies|y)|depends( on)?|deps|blocked by)$/,
  "acceptance criteria": /^acceptance( criteri(a|on))?$/,
  plan: /^plan$/,
};

/** Unsupported field labels. They are ignored, but terminate the item list of the preceding field. */
const UNSUPPORTED_FIELD = /^(owner|assignee|next action|blocked reason|estimate|notes?)$/i;
/** Matches a "Plan:" value that is a file path. Any other value is parsed as prose. */
const PATH = /^(\S+|`.+`|.+\.md)$/;

export interface Field {
  name: keyof typeof FIELD_NAME_PATTERNS;
  line: number;
  /** The inline value after the label, followed by each list item. */
  values: string[];
}

export interface Section {
  line: number;
  level: number;
  id?: string | undefined;
  title: string;
  /** True if the heading's format alone identifies the section as a task. */
  looksLikeTask: boolean;
  fields: Field[];
  prose: string[];
}

/** Parser state for a field that can still receive items. */
interface OpenField {
  field: Field;
  indent: number;
  isBullet: boolean;
  itemIndent?: number;
  /** The heading level, if the field is declared by a heading. */
  level?: number;
  /** True if the items are grouped under labels such as "Errors:". */
  isGrouped?: boolean;
  isIndentedOnly?: boolean;
}

/** A non-blank line of a section body. */
interface BodyLine {
  /** The line without surrounding whitespace. */
  content: string;
  /** `content` without its bullet. */
  item: string;
  indent: number;
  isBullet: boolean;
  hasEmphasis: boolean;
  /** True if the line is indented deeper than the open field. */
  isIndented: boolean;
  label: string;
  value: string;
  /** The supported field that `label` names, if any. */
  fieldName: Field["name"] | undefined;
}

/** A fenced code block or a multi-line HTML comment, in which headings and fields are not parsed. */
interface RawBlock {
  line: number;
  endPattern: RegExp;
  isCode: boolean;
}

const HORIZONTAL_RULE = /^[-*_]{3,}$/;

const HEADING = /^ {0,3}(#{1,6})(?!#)\s*(\S.*)$/;
// Ids can contain hyphens, so a hyphen separates the id from the title only next to whitespace.
const SEPARATED_HEADING = /^\[?(\w[\w.-]{0,63}?)\]?(?:\s*[—–―−]\s*|\s+--?\s*|--?\s+|\s*[:：]\s*)(\S.*)$/;
const SPACED_HEADING = /^\[?((?=[\w.-]*\d)\w[\w.-]{0,63}?)[\].]?\s+(\S.*)$/;
const BULLET = /^(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?/;
const LABEL = /^(\*\*|__)?([a-z][a-z _-]{0,30}?)\s*(?:[:：]\s*\1|\1\s*[:：]|\1$)\s*(.*)$/i;

function parseFieldName(label: string): Field["name"] | undefined {
  const normalizedLabel = label.toLowerCase().replace(/[\s_-]+/g, " ");
  return (Object.keys(FIELD_NAME_PATTERNS) as Field["name"][]).find((name) =>
    FIELD_NAME_PATTERNS[name].test(normalizedLabel),
  );
}

function createSection(line: number, level: number, heading: string): Section {
  const text = heading.replace(/\s#+$/, "").replace(/^(\*\*|`)(.+?)\1/, "$2");
  const separatedMatch = SEPARATED_HEADING.exec(text);
  const [, id, title = text] = separatedMatch ?? SPACED_HEADING.exec(text) ?? [];
  const looksLikeTask = level === 2 && /\d/.test(separatedMatch?.[1] ?? "");
  return { line, level, id, title, looksLikeTask, fields: [], prose: [] };
}

function parseBodyLine(text: string, openField: OpenField | undefined): BodyLine {
  const content = text.trim();
  const indent = text.replaceAll("\t", "    ").search(/\S/);
  const isBullet = BULLET.test(content);
  const item = content.replace(BULLET, "");
  const [, emphasis, label = "", value = ""] = LABEL.exec(item) ?? [];
  const hasEmphasis = Boolean(emphasis);
  const isIndented = openField !== undefined && indent > openField.indent;
  const isNested = isIndented && (openField.isBullet || openField.itemIndent !== undefined || !hasEmphasis);
  const isLabelled = hasEmphasis || /[:：]/.test(item) || /^acceptance criteria$/i.test(item);
  const fieldName = isNested || !isLabelled ? undefined : parseFieldName(label);
  return { content, item, indent, isBullet, hasEmphasis, isIndented, label, value, fieldName };
}

/** Returns the parser state after the line that declares `field`, or undefined if no items can follow. */
function createOpenField(field: Field, { indent, isBullet, value }: BodyLine): OpenField | undefined {
  if (field.name === "acceptance criteria" || !value) return { field, indent, isBullet };
  if (field.name !== "dependencies") return undefined;
  // After an inline value, further dependencies must be indented, unless the value ends in a comma.
  return { field, indent, isBullet, itemIndent: indent + 1, isIndentedOnly: !value.endsWith(",") };
}

/** True for a label such as "Errors:" that groups the acceptance criteria after it. */
function isGroupLabel({ content, isBullet, label, fieldName }: BodyLine, openField: OpenField): boolean {
  if (openField.field.name !== "acceptance criteria" || isBullet || fieldName) return false;
  if (!/[:：][*_]*$/.test(content) || UNSUPPORTED_FIELD.test(label)) return false;
  return openField.isGrouped || openField.field.values.length === 0;
}

function isFieldItem(bodyLine: BodyLine, openField: OpenField): boolean {
  const { item, indent, isBullet, hasEmphasis, isIndented, label, fieldName } = bodyLine;
  const hasFieldLabel = (hasEmphasis || fieldName || UNSUPPORTED_FIELD.test(label)) && /[:：]/.test(item);
  const isSiblingField = hasFieldLabel && openField.isBullet;
  return isBullet && (isIndented || (!isSiblingField && indent >= (openField.itemIndent ?? 0)));
}

/** True if `bodyLine` continues the last value of the open field. */
function isContinuationLine(bodyLine: BodyLine, openField: OpenField, isAfterBlank: boolean): boolean {
  const { content, isBullet, hasEmphasis, isIndented, fieldName } = bodyLine;
  // An indented paragraph after a dependency list is prose.
  if (openField.isIndentedOnly) return isIndented && !isAfterBlank;
  if (isIndented) return true;
  const isPlainText = !isBullet && !hasEmphasis && !fieldName && !HORIZONTAL_RULE.test(content);
  return isPlainText && (!isAfterBlank || openField.field.values.length === 0);
}

/** Adds the non-blank line `text` to `section`, and returns the field that is open after it. */
function appendBodyLine(
  section: Section,
  openField: OpenField | undefined,
  text: string,
  line: number,
  isAfterBlank: boolean,
): OpenField | undefined {
  const bodyLine = parseBodyLine(text, openField);
  const { content, item, indent, value, fieldName } = bodyLine;
  if (fieldName && (fieldName !== "plan" || PATH.test(value))) {
    const field = { name: fieldName, line, values: value ? [value] : [] };
    section.fields.push(field);
    return createOpenField(field, bodyLine);
  }
  if (openField && isGroupLabel(bodyLine, openField)) {
    section.prose.push(text);
    return { ...openField, isGrouped: true };
  }
  if (openField && isFieldItem(bodyLine, openField)) {
    openField.field.values.push(item.replace(/^AC-?\d+[:.)]\s+/i, ""));
    return { ...openField, itemIndent: openField.itemIndent ?? indent };
  }
  if (openField && isContinuationLine(bodyLine, openField, isAfterBlank)) {
    openField.field.values.push(`${openField.field.values.pop() ?? ""} ${content}`.trim());
    return openField;
  }
  if (!HORIZONTAL_RULE.test(content)) section.prose.push(text);
  return undefined;
}

/** Adds a line outside any `RawBlock` to `sections`, and returns the field that is open after it. */
function appendLine(
  sections: Section[],
  openField: OpenField | undefined,
  text: string,
  line: number,
  isAfterBlank: boolean,
): OpenField | undefined {
  const section = sections.at(-1);
  const [, hashes = "", heading = ""] = HEADING.exec(text) ?? [];
  const level = hashes.length;
  const name = parseFieldName(heading.replace(/[*:]/g, "").trim());
  if (section && name && name !== "plan" && level > section.level) {
    const field = { name, line, values: [] };
    section.fields.push(field);
    return { field, indent: 0, isBullet: false, level };
  }
  if (openField?.field.name === "acceptance criteria" && level > (openField.level ?? 6)) {
    section?.prose.push(heading);
    return openField;
  }
  if (heading && !/^#\d/.test(text) && !(openField?.itemIndent && text.startsWith("  "))) {
    sections.push(createSection(line, level, heading));
    return undefined;
  }
  if (section && text) return appendBodyLine(section, openField, text, line, isAfterBlank);
  if (section?.prose.at(-1)) section.prose.push("");
  return openField;
}

/** Removes invisible characters, inline HTML comments and trailing whitespace. */
function normalizeLine(rawLine: string): string {
  return rawLine
    .replace(/[\0\u200b\ufeff]|(?<!`)<!--.*?-->/g, "")
    .replaceAll("\u00a0", " ")
    .trimEnd();
}

function parseBlockStart(text: string, line: number): RawBlock | undefined {
  const [, fence] = /^\s*(`{3,}(?!.*`)|~{3,})/.exec(text) ?? [];
  if (fence) return { line, endPattern: new RegExp(`^\\s*${fence}+\\s*$`), isCode: true };
  return /^\s*<!--/.test(text) ? { line, endPattern: /-->/, isCode: false } : undefined;
}

export function parseTaskSections(
  source: string,
  createError: (line: number, problem: string) => Error,
): Section[] {
  const sections: Section[] = [];
  let openField: OpenField | undefined;
  let block: RawBlock | undefined;
  let isAfterBlank = false;
  for (const [index, rawLine] of source.split(/\r\n?|\n/).entries()) {
    const line = index + 1;
    const section = sections.at(-1);
    if (block) {
      if (block.isCode) section?.prose.push(rawLine);
      if (block.endPattern.test(rawLine)) block = undefined;
      continue;
    }
    const text = normalizeLine(rawLine);
    block = parseBlockStart(text, line);
    if (!block) openField = appendLine(sections, openField, text, line, isAfterBlank);
    else if (block.isCode) section?.prose.push(rawLine);
    isAfterBlank = !text;
  }
  if (block) throw createError(block.line, `this ${block.isCode ? "code block" : "comment"} is never closed`);
  return selectTaskSections(sections);
}

function selectTaskSections(sections: Section[]): Section[] {
  const tasks: Section[] = [];
  let current: Section | undefined;
  for (const [index, section] of sections.entries()) {
    const hasFields = section.fields.length > 0;
    if (current && section.level > current.level && !(section.id && hasFields)) {
      current.fields.push(...section.fields);
      current.prose.push([section.id, section.title].filter(Boolean).join(" "), ...section.prose);
      continue;
    }
    const next = sections[index + 1];
    const isGroup = next?.id && next.level > section.level && next.fields.length > 0;
    // A document title followed by a line such as "Status: draft" is not a task.
    const isTitle =
      section.level === 1 &&
      !/\d/.test(section.id ?? "") &&
      section.fields.every(({ name }) => name === "status");
    current = (hasFields && !isTitle) || (section.looksLikeTask && !isGroup) ? section : undefined;
    if (current) tasks.push(current);
  }
  return tasks;
}
