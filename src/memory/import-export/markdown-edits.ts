/** Distinguishes edits of previously imported Markdown from new notes. */
import type { Note, Notes } from "../../../projections/notes/index.ts";
import { hasOtherAttributes } from "../notes/index.ts";
import { deriveId, type IncomingNote } from "./incoming.ts";

type NoteText = Pick<Note, "topic" | "note">;

/** Ignores line endings and trailing whitespace, which editors change automatically. */
const getComparisonKey = ({ topic, note }: NoteText) =>
  JSON.stringify([
    topic,
    ...note
      .trimEnd()
      .split(/\r\n?|\n/)
      .map((line) => line.trimEnd()),
  ]);

/** Also adopts the existing note's text, because a change of line endings is not an edit. */
const adoptExistingNote = (incoming: IncomingNote, { id, note }: Note): IncomingNote => ({
  ...incoming,
  data: { ...incoming.data, id, note },
});

/** Text that is reverted needs a new id, because its original id remains superseded. */
function markAsEdit(incoming: IncomingNote, supersededIds: string[], notes: Notes): IncomingNote {
  let { id } = incoming.data;
  while (supersededIds.length > 0 && notes.getStatus(id) === "superseded") id = deriveId(id);
  return { ...incoming, data: { ...incoming.data, id }, supersedes: supersededIds };
}

/** Among `removedSections` with the same heading or text, returns the one sharing the most words with `section`. */
function findPreviousVersion(section: NoteText, removedSections: Set<Note>): Note | undefined {
  const getWords = ({ note }: NoteText) => new Set(note.split(/\s+/));
  const words = getWords(section);
  const [closest] = [...removedSections]
    .filter(({ topic, note }) => topic === section.topic || note === section.note)
    .map((old) => ({ old, shared: [...getWords(old)].filter((word) => words.has(word)).length }))
    .sort((a, b) => b.shared - a.shared);
  return closest?.old;
}

/**
 * A changed section supersedes a removed one with the same heading or the same text. Position is
 * ignored, so sections may move and their parent headings may change.
 */
export function matchSections(
  sections: IncomingNote[],
  source: string,
  formerSources: string[],
  notes: Notes,
): IncomingNote[] {
  const imported = [...formerSources, source].flatMap((item) => notes.findBySource(item));
  const earlier = new Map(imported.map((note) => [getComparisonKey(note), note]));
  const present = new Set(sections.map(({ data }) => getComparisonKey(data)));
  const removedSections = new Set([...earlier].flatMap(([key, note]) => (present.has(key) ? [] : note)));
  return sections.map((parsedSection) => {
    const section = { ...parsedSection, data: { ...parsedSection.data, source } };
    const unchanged = earlier.get(getComparisonKey(section.data));
    if (unchanged) return adoptExistingNote(section, unchanged);
    const old = findPreviousVersion(section.data, removedSections);
    if (old) removedSections.delete(old);
    return markAsEdit(section, old ? [old.id] : [], notes);
  });
}

/** Resolves an exported page to the note with its id, or to a correction of that note if it was edited. */
export function matchPage(page: IncomingNote, notes: Notes): IncomingNote {
  const { id, topic, note, kind, keywords, files } = page.data;
  const exported = notes.getNote(id);
  if (!exported) return page;
  const hasNewAttributes = hasOtherAttributes(exported, page.data);
  if (!hasNewAttributes && getComparisonKey(exported) === getComparisonKey(page.data))
    return adoptExistingNote(page, exported);
  // The id depends only on the content, so an edit that was later superseded or forgotten is not revived.
  const content = [getComparisonKey({ topic, note }), ...(hasNewAttributes ? [kind, keywords, files] : [])];
  const data = { ...page.data, id: deriveId(id, ...content), created_at: undefined };
  const existing = notes.getNote(data.id);
  return existing
    ? adoptExistingNote({ ...page, data }, existing)
    : { ...page, data, supersedes: notes.graph.listLatestVersions(id) };
}
