import { Lexer } from "marked";
import { parse } from "yaml";

export interface Section {
  /** Empty for the text before the first heading. */
  heading: string;
  text: string;
  line: number;
}

const FRONT_MATTER = /^---[ \t]*\n((?:[^\n]*\n)*?)---[ \t\r]*(?:\n|$)/;
const countLines = (text: string) => text.split("\n").length - 1;

/** Text between two `---` rules is front matter only if it parses as a YAML mapping. */
export function splitFrontMatter(markdown: string): {
  properties: Record<string, unknown>;
  body: string;
  bodyLine: number;
} {
  // If the front matter uses LF, a carriage return below it is part of the note's text.
  const text = markdown.startsWith("---\n") ? markdown : markdown.replace(/\r\n?/g, "\n");
  const [frontMatter = "", yaml = ""] = text.startsWith("---") ? (FRONT_MATTER.exec(text) ?? []) : [];
  try {
    const properties: unknown = parse(yaml, { logLevel: "error" });
    if (properties && typeof properties === "object" && !Array.isArray(properties)) {
      return {
        properties: { ...properties },
        body: text.slice(frontMatter.length),
        bodyLine: countLines(frontMatter) + 1,
      };
    }
  } catch {
    // Invalid YAML is treated as body text.
  }
  return { properties: {}, body: text, bodyLine: 1 };
}

/** Splits `body` at each heading. A heading with no text under it yields no section. */
export function splitSections(body: string, firstLine: number): Section[] {
  // Trim trailing whitespace, which some editors strip, so that it does not count as an edit.
  const markdown = body
    .split(/\r\n?|\n/)
    .map((line) => line.trimEnd())
    .join("\n");
  // Slice the source text, because the tokens omit some of it, such as a duplicate link definition.
  const headings = [{ heading: "", start: 0, end: 0 }];
  let offset = 0;
  for (const token of new Lexer().blockTokens(markdown)) {
    const raw = token.raw.trim();
    const start = markdown.indexOf(raw, offset);
    if (start < 0) continue;
    offset = start + raw.length;
    if (token.type === "heading") headings.push({ heading: token.text, start, end: offset });
  }
  let line = firstLine;
  return headings.flatMap(({ heading, start, end }, index) => {
    const next = headings[index + 1]?.start;
    const section = { heading, text: markdown.slice(end, next).replace(/^\n+/, "").trimEnd(), line };
    line += countLines(markdown.slice(start, next));
    return section.text ? section : [];
  });
}
