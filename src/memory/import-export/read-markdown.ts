import fs from "node:fs";
import path from "node:path";
import type { Notes } from "../../../projections/notes/index.ts";
import type { WorkspaceResolver } from "../../platform/git/index.ts";
import { truncateText } from "../../platform/text/index.ts";
import {
  deriveId,
  type ImportContext,
  type IncomingNote,
  listFormerProjectNames,
  parseIncomingNote,
} from "./incoming.ts";
import { matchPage, matchSections } from "./markdown-edits.ts";
import { type Section, splitFrontMatter, splitSections } from "./markdown-sections.ts";
import { createImportError, isMarkdown, readFile } from "./source.ts";

const WIKI_LINK = /\[\[([^[\]|#\n]{1,200})[^[\]\n]{0,200}\]\]/g;
const MALFORMED_EXPORT = /^\s*---[ \t]*\nharbor_id:/;

/** Skips hidden files, which belong to tools, and symbolic links, which could escape `target` or form a cycle. */
function listMarkdownFiles(target: string): string[] {
  if (!fs.statSync(target).isDirectory()) return [target];
  return fs
    .readdirSync(target, { withFileTypes: true })
    .filter((entry) => !entry.name.startsWith(".") && entry.name !== "node_modules")
    .filter((entry) => entry.isDirectory() || (entry.isFile() && isMarkdown(entry.name)))
    .map((entry) => path.join(target, entry.name))
    .sort()
    .flatMap(listMarkdownFiles);
}

function parseSections(file: string, body: string, firstLine: number): Section[] {
  try {
    return splitSections(body, firstLine);
  } catch (error) {
    // The parser recurses into quotes and lists.
    throw error instanceof RangeError ? createImportError(file, "is nested too deeply to parse") : error;
  }
}

const getPageName = (file: string) => path.parse(file).name.toLowerCase();
const listLinkedPages = (text: string) =>
  [...text.matchAll(WIKI_LINK)].map(([, page = ""]) =>
    (page.split("/").at(-1) ?? "").trim().replace(/\.md$/, "").toLowerCase(),
  );

/** Returns a note for each heading, in the file's project. A page that Harbor exported becomes a single note. */
export async function readMarkdown(
  target: string,
  importContext: ImportContext,
  notes: Notes,
  workspaces: WorkspaceResolver,
): Promise<IncomingNote[]> {
  const parsedNotes: { incoming: IncomingNote; pages: string[] }[] = [];
  const firstOnPage = new Map<string, string>();
  /** Stored notes that exported pages refer to. Their own pages need not be in this import. */
  const exported = new Set<string>();
  const addNote = (file: string, incoming: IncomingNote, linkText: string) => {
    parsedNotes.push({ incoming, pages: listLinkedPages(linkText) });
    if (!firstOnPage.has(getPageName(file))) firstOnPage.set(getPageName(file), incoming.data.id);
  };
  // Use the canonical path, so its case matches the workspace root on a case-insensitive file system.
  for (const file of listMarkdownFiles(fs.realpathSync.native(target))) {
    const { properties, body, bodyLine } = splitFrontMatter(await readFile(file));
    if (properties.harbor_id != null) {
      const { harbor_id: id, refs, ...fields } = properties;
      const page = await parseIncomingNote(
        file,
        { ...fields, id, note: body.replace(/\n$/, "") },
        importContext,
      );
      addNote(file, matchPage(page, notes), String(refs));
      for (const name of listLinkedPages(String(refs))) if (notes.getNote(name)) exported.add(name);
      continue;
    }
    // If parsed as prose, its front matter would become a second note beside the exported one.
    if (MALFORMED_EXPORT.test(body))
      throw createImportError(
        file,
        "has a harbor_id, but its front matter is not valid YAML starting at line 1",
      );
    const workspace = await workspaces.resolveWorkspace(path.dirname(file));
    const { project, root } = workspace;
    const formerNames =
      importContext.project === undefined
        ? await listFormerProjectNames(workspace)
        : importContext.formerNames;
    const sections: IncomingNote[] = [];
    for (const { heading, text, line } of parseSections(file, body, bodyLine)) {
      const topic = truncateText(heading || path.parse(file).name, 256);
      sections.push(
        await parseIncomingNote(
          `${file} line ${line}`,
          { topic, note: text, project },
          { ...importContext, formerNames },
        ),
      );
    }
    // A path relative to the repository is the same in every clone and worktree.
    const name = root ? path.relative(root, file).replaceAll(path.sep, "/") : file;
    const deriveSourceId = (projectName?: string) => deriveId(projectName, name).slice("mem_".length);
    const source = deriveSourceId(sections[0]?.data.project);
    for (const section of matchSections(sections, source, formerNames.map(deriveSourceId), notes))
      addNote(file, section, section.data.note);
  }
  return parsedNotes.map(({ incoming, pages }) => {
    const refs = new Set(
      pages
        .flatMap((page) => firstOnPage.get(page) ?? (exported.has(page) ? page : []))
        .filter((ref) => ref !== incoming.data.id),
    );
    return refs.size > 0 ? { ...incoming, data: { ...incoming.data, refs: [...refs] } } : incoming;
  });
}
