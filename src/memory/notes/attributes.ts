/** A note's kind, keywords and files: normalization, comparison and inheritance. */
import fs from "node:fs";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import { getDeclaredAttributes, type Note } from "../../../projections/notes/index.ts";
import { MAX_FILES, MAX_KEYWORDS } from "../../../schemas/fields.ts";
import type { NoteAttributes } from "../../../schemas/memory.ts";
import type { Context } from "../../core/operation/index.ts";
import { isWithinDirectory } from "../../platform/filesystem/index.ts";
import type { Redactor } from "../../platform/redaction/index.ts";

export const normalizePath = (file: string): string =>
  path.posix.normalize(file.replaceAll("\\", "/")).replace(/(?<!^)\/$/, "");

/** Resolves the symbolic links in the directories of `file`, which need not exist. */
function resolveDirectoryLinks(file: string): string {
  const directory = path.dirname(file);
  if (directory === file) return file;
  const resolved = fs.existsSync(directory)
    ? fs.realpathSync.native(directory)
    : resolveDirectoryLinks(directory);
  return path.join(resolved, path.basename(file));
}

/** A relative path starts at `root`, unless it starts with a dot segment or exists only in `directory`. */
function toRepositoryPath(file: string, root: string, directory: string): string {
  const isLocal =
    /^\.\.?[/\\]/.test(file) ||
    (!fs.existsSync(path.resolve(root, file)) && fs.existsSync(path.resolve(directory, file)));
  if (!isLocal && !path.isAbsolute(file)) return file;
  const absolute = path.resolve(directory, file);
  const target = [absolute, resolveDirectoryLinks(absolute)].find((candidate) =>
    isWithinDirectory(root, candidate),
  );
  return target === undefined ? absolute : path.relative(root, target);
}

/** Converts `files` to repository-relative paths. A path outside the repository stays absolute. */
export async function resolveFilePaths(
  files: string[] | undefined,
  context: Context,
): Promise<string[] | undefined> {
  if (!files) return undefined;
  const directory = context.caller.workingDirectory;
  const { root = directory } = await context.getWorkspace();
  return [...new Set(files.map((file) => normalizePath(toRepositoryPath(file, root, directory))))];
}

/** Omits the attributes that are not set. An empty list is kept, because it clears an inherited one. */
export function redactAttributes(
  { kind, keywords, files }: NoteAttributes,
  redactor: Redactor,
): NoteAttributes {
  const redactList = (items: string[]) => [...new Set(items.map((item) => redactor.redactText(item)))];
  return {
    ...(kind && { kind }),
    ...(keywords && { keywords: redactList(keywords) }),
    ...(files && { files: redactList(files) }),
  };
}

/** Whether `attributes` sets a value that differs from that of `note`. The order of a list is ignored. */
export function hasOtherAttributes(note: Note, { kind, keywords, files }: NoteAttributes): boolean {
  const declared = getDeclaredAttributes(note);
  const differs = (items: string[] | undefined, stored: string[] | undefined) =>
    items !== undefined && !isDeepStrictEqual(new Set(items), new Set(stored));
  return (
    (kind ?? note.kind) !== note.kind ||
    differs(keywords, declared.keywords) ||
    differs(files, declared.files)
  );
}

/** Returns the union of the lists of `attributes`, within their limits, and the first kind that is set. */
export function mergeAttributes(attributes: NoteAttributes[]): NoteAttributes {
  const mergeLists = (field: "keywords" | "files", limit: number) => {
    const items = [...new Set(attributes.flatMap((item) => item[field] ?? []))].slice(0, limit);
    return items.length > 0 && { [field]: items };
  };
  const kind = attributes.find((item) => item.kind)?.kind;
  return {
    ...(kind && { kind }),
    ...mergeLists("keywords", MAX_KEYWORDS),
    ...mergeLists("files", MAX_FILES),
  };
}
