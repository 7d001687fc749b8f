/** The two formats of a skill's file: sections in `<name>.skill.md`, and Agent Skills' `SKILL.md`. */
import path from "node:path";
import { lexer, type Token, type Tokens, walkTokens } from "marked";
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { SCOPES, type Scope, type SkillContent, skillContent } from "../../../schemas/skills.ts";
import { quoteValue } from "../../platform/text/index.ts";
import { parseYaml } from "../../platform/yaml/index.ts";
import { skillName } from "./fields.ts";

export interface ParsedSkill {
  content: SkillContent;
  scope: Scope | undefined;
  /** The relative targets of its images. */
  images: string[];
}

const FRONTMATTER = /^\s*---[ \t]*\n((?:[^\n]*\n)*?)---[ \t]*(?:\n|$)/;
const SECTIONS = new Map(
  Object.entries({ step: "steps", precondition: "preconditions", "failure mode": "failure_modes" } as const),
);

const line = z.union([z.string(), z.number().transform(String)]).pipe(z.string().trim());
const optional = line
  .pipe(z.string().max(256))
  .nullish()
  .transform((text) => text || undefined);
const trigger = z.string().trim().min(1, "must not be empty").max(4000);
const words = z
  .union([z.array(line), line.transform((text) => text.split(/\s*,\s*/))])
  .nullish()
  .transform((list) => list?.filter(Boolean) ?? [])
  .pipe(z.array(z.string().max(256)).max(100));

const commonFields = z.object({
  title: optional,
  task_type: optional,
  tags: words,
  scope: z.enum(SCOPES).nullish(),
  required_tools: words,
  required_namespaces: words,
  required_ns: words,
  required_tags: words,
});
const sectioned = commonFields.extend({ name: line.pipe(skillName).nullish(), trigger });
const standard = commonFields
  .extend({
    name: line
      .pipe(
        z
          .string()
          .max(64)
          .regex(
            /^[\p{Ll}\p{Lo}\d]+(-[\p{Ll}\p{Lo}\d]+)*$/u,
            "must be lower-case letters and digits, with single hyphens between",
          ),
      )
      .nullish(),
    description: trigger,
  })
  .transform(({ description, ...rest }) => ({ ...rest, trigger: description }));

export const createInvalidSkillError = (location: string, problem: string, hint = ""): HarborError =>
  new HarborError("invalid_file", `${location}: ${problem}`, `${hint} Nothing was imported.`.trim());

export const isAgentSkillFile = (file: string): boolean => path.basename(file).toLowerCase() === "skill.md";

const countLines = (text: string) => text.split("\n").length - 1;

/** Joins the wrapped lines of a list item. Code blocks and nested lists keep their line breaks. */
const getItemText = ({ tokens }: Tokens.ListItem) =>
  tokens
    .map(({ type, raw }) =>
      (type === "text" || type === "paragraph" ? raw.replace(/\s*\n\s*/g, " ") : raw).trim(),
    )
    .filter(Boolean)
    .join("\n");

function parseSections(tokens: Token[], file: string, firstLine: number) {
  const sections: Partial<Record<"steps" | "preconditions" | "failure_modes", string[]>> = {};
  let description = "";
  let items: string[] | undefined;
  let lineNumber = firstLine;
  for (const token of tokens) {
    const location = `${file} line ${lineNumber}`;
    lineNumber += countLines(token.raw);
    if (token.type === "heading" && token.depth === 2) {
      const key = SECTIONS.get(
        token.text
          .toLowerCase()
          .replace(/[\s_-]+/g, " ")
          .replace(/s? ?:?$/, ""),
      );
      if (!key || sections[key])
        throw createInvalidSkillError(
          location,
          `the section ${quoteValue(token.text)} is ${key ? "repeated" : "unknown"}`,
          "The sections are Steps, Preconditions and Failure modes.",
        );
      sections[key] = items = [];
    } else if (!items) description += token.raw;
    else if (token.type === "list") items.push(...token.items.map(getItemText).filter(Boolean));
    else if (token.type === "code" && items.length > 0) items.push(`${items.pop()}\n${token.raw.trim()}`);
    else if (token.type !== "space" && token.type !== "def")
      throw createInvalidSkillError(location, "a section may contain only a list");
  }
  if (!sections.steps?.length) throw createInvalidSkillError(file, 'it has no list under "## Steps"');
  return { ...sections, description: description.trim() || undefined };
}

export async function parseSkill(file: string, source: string): Promise<ParsedSkill> {
  const text = source.replace(/\r\n?/g, "\n");
  const [frontmatter, yaml = ""] = FRONTMATTER.exec(text) ?? [];
  if (!frontmatter)
    throw createInvalidSkillError(file, 'it does not start with frontmatter between two lines of "---"');
  const createError = (lineNumber: number, problem: string, hint: string) =>
    createInvalidSkillError(
      `${file} line ${lineNumber + countLines(frontmatter.slice(0, frontmatter.indexOf("---"))) + 1}`,
      problem,
      hint,
    );
  const { scope, name, required_namespaces, ...metadata } = await parseYaml<z.output<typeof sectioned>>(
    yaml,
    isAgentSkillFile(file) ? standard : sectioned,
    createError,
  );
  const body = text.slice(frontmatter.length);
  const tokens = lexer(body);
  const images = new Set<string>();
  walkTokens(tokens, (token) => {
    const isRelativeImage = token.type === "image" && !/^([a-z][\w+.-]*:|\/|#)/i.test(token.href);
    if (isRelativeImage) images.add(token.href);
  });
  const stem = isAgentSkillFile(file)
    ? path.basename(path.dirname(file))
    : path.basename(file).replace(/(\.skill)?\.md$/i, "");
  const content = skillContent.parse({
    ...metadata,
    name:
      name ??
      stem
        // macOS may return file names in decomposed Unicode (NFD).
        .normalize()
        .toLowerCase()
        .replace(/[^\p{L}\p{N}]+/gu, "-")
        .replace(/^-|-$/g, ""),
    required_ns: [...metadata.required_ns, ...required_namespaces],
    ...(isAgentSkillFile(file)
      ? { body: body.trim() }
      : parseSections(tokens, file, countLines(frontmatter) + 1)),
  });
  if (!skillName.safeParse(content.name).success)
    throw createInvalidSkillError(file, "a valid name is required");
  return { content, scope: scope ?? undefined, images: [...images] };
}
