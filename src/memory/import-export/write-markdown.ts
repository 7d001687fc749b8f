import fs from "node:fs";
import path from "node:path";
import { stringify } from "yaml";
import {
  createDirectory,
  listDirectory,
  PRIVATE_FILE_MODE,
  removePath,
} from "../../platform/filesystem/index.ts";
import { truncateText } from "../../platform/text/index.ts";
import { deriveId } from "./incoming.ts";
import { splitFrontMatter } from "./markdown-sections.ts";
import type { NoteLine } from "./note-lines.ts";

/** Names that Windows reserves, and `node_modules`, which an import skips. */
const RESERVED = /^(?:node_modules|con|prn|aux|nul|(?:com|lpt)[\d¹²³])$/;

/** Many front matter parsers use YAML 1.1, in which an unquoted `no` or `1_000` is not a string. */
const YAML_STYLE = { lineWidth: 0, compat: "yaml-1.1" };

/** Returns a name that is valid on every file system and in a wiki link, and unique even case-insensitively. */
function toFileName(text: string): string {
  const slug = text
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}_-]+/gu, "-")
    .replace(/^-|-$/g, "")
    .slice(0, 60)
    .toWellFormed();
  return slug === text && !RESERVED.test(slug) ? slug : `${slug || "untitled"}-${deriveId(text).slice(-8)}`;
}

/** Deletes the previously exported pages whose note id satisfies `isRemoved`. Other files are kept. */
export function removePages(directory: string, isRemoved: (id: string) => boolean): void {
  if (!fs.existsSync(directory)) return;
  for (const topic of fs
    .readdirSync(directory, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())) {
    const topicDirectory = path.join(directory, topic.name);
    for (const entry of fs.readdirSync(topicDirectory, { withFileTypes: true })) {
      if (!entry.isFile() || !entry.name.endsWith(".md")) continue;
      const page = path.join(topicDirectory, entry.name);
      const id = splitFrontMatter(fs.readFileSync(page, "utf8")).properties.harbor_id;
      if (typeof id !== "string" || !isRemoved(id)) continue;
      removePath(page);
      if (listDirectory(topicDirectory).length === 0) fs.rmdirSync(topicDirectory);
    }
  }
}

/** Writes a directory per topic and a file per note. Links go in the front matter, so the text is unchanged. */
export function writeMarkdown(directory: string, lines: Iterable<NoteLine>): void {
  createDirectory(directory);
  for (const { id, note, refs, ...fields } of lines) {
    const properties = {
      harbor_id: id,
      aliases: [truncateText(note, 60)],
      ...fields,
      refs: refs?.map((ref) => `[[${toFileName(ref)}]]`),
    };
    const topicDirectory = path.join(directory, toFileName(fields.topic));
    fs.mkdirSync(topicDirectory, { recursive: true, mode: 0o700 });
    fs.writeFileSync(
      path.join(topicDirectory, `${toFileName(id)}.md`),
      `---\n${stringify(properties, YAML_STYLE)}---\n${note}\n`,
      { mode: PRIVATE_FILE_MODE },
    );
  }
}
