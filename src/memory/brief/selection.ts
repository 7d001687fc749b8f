import type { Filter, Note, Notes, Search } from "../../../projections/notes/index.ts";
import { parseQuery } from "../../../projections/search/index.ts";
import { DEFAULT_KIND, GLOBAL_PROJECT, NOTE_KINDS, type NoteKind } from "../../../schemas/memory.ts";
import { listVisibleProjects } from "../notes/index.ts";

export type Section =
  "handover" | "pinned" | "relevant" | "changed" | "global" | "connector" | "lasting" | "project";

export interface BriefScope {
  projects: (string | null)[];
  branch: string | null;
  connector: string | undefined;
  now: number;
  /** The searches for the caller's query and files, and for the changed files. */
  taskSearch: Search | undefined;
  changeSearch: Search | undefined;
}

export const FINDING_KINDS = NOTE_KINDS.filter((kind) => kind !== "progress");

/** The number of newest notes that are ranked for each section. */
const MAX_CANDIDATES = 60;
const MAX_SEARCH_HITS = 8;
const MAX_PROGRESS_NOTES = 3;
/** An older handover is obsolete. */
const HANDOVER_WINDOW_MS = 14 * 86_400_000;
/** "Done" followed by other text usually introduces a partial result, so it must end with "nothing left". */
const FINISHED_HANDOVER =
  /^\s*(?:all )?(?:done|finished|completed?)[.!]?\s*$|(?:^|[.,;!]\s+)nothing (?:is )?left(?: to do)?[.!]?\s*$/i;
const HALF_SCORE_AGE_MS = 14 * 86_400_000;

/** Ranks by recency, backlink count and a match on `branch`, penalizing repeated topics. */
function rankNotes(
  candidates: Note[],
  notes: Notes,
  { branch, now }: Pick<BriefScope, "branch" | "now">,
): Note[] {
  const hasLinks = notes.graph.getPresence().links;
  const countByTopic = new Map<string, number>();
  return candidates
    .map((note) => {
      const topicCount = countByTopic.get(note.topic) ?? 0;
      countByTopic.set(note.topic, topicCount + 1);
      const weight =
        1 +
        Math.log1p(hasLinks ? notes.graph.listBacklinks(note.id).length : 0) +
        (branch && note.branch === branch ? 0.5 : 0);
      const age = Math.max(0, now - note.created_at) / HALF_SCORE_AGE_MS;
      return { note, score: weight / (1 + age) / (1 + topicCount / 4) };
    })
    .sort((a, b) => b.score - a.score)
    .map(({ note }) => note);
}

/** Excludes handovers: an outdated one, or another branch's, would direct the agent to the wrong work. */
function listNewestFindings(filter: Filter, notes: Notes, limit = MAX_CANDIDATES): Note[] {
  for (let maxCount = limit; ; maxCount *= 4) {
    const matches = notes.listNewest(filter, maxCount);
    const findings = matches.filter((note) => !note.is_handover);
    if (matches.length < maxCount || findings.length >= limit) return findings.slice(0, limit);
  }
}

/** Lists each session's latest handover on `branch`, or on no branch if `branch` has none. Newest first. */
function listHandovers({ projects, branch, now }: BriefScope, notes: Notes): Note[] {
  const latest = notes.handovers.getLatest(projects, branch) ?? notes.handovers.getLatest(projects, null);
  if (!latest) return [];
  return notes.handovers
    .listLatestBySession(projects, latest.branch, now - HANDOVER_WINDOW_MS)
    .filter(({ note }) => !FINISHED_HANDOVER.test(note))
    .map((note) => ({ ...note, id: note.duplicate_of ?? note.id, current: 1, duplicate_of: null }));
}

/** Rules come first. Gotchas and decisions are ranked together, so that neither displaces the other. */
function listLastingNotes(scope: BriefScope, notes: Notes): Note[] {
  const listKinds = (...kinds: NoteKind[]) =>
    rankNotes(
      kinds.flatMap((kind) => listNewestFindings({ project: scope.projects, kind: [kind] }, notes)),
      notes,
      scope,
    );
  return [...listKinds("rule"), ...listKinds("gotcha", "decision")];
}

function listHits(search: Search | undefined, notes: Notes): Note[] {
  const hits = search ? notes.ranking.search(search, MAX_SEARCH_HITS).hits : [];
  return hits.map(({ note }) => note).filter(({ is_handover }) => !is_handover);
}

/** A strong match for the query would hide the notes that match only the files, so those are searched again. */
function listTaskHits(search: Search | undefined, notes: Notes): Note[] {
  const fileSearch =
    search?.files.length && search.query.terms.length > 0 ? { ...search, query: parseQuery("") } : undefined;
  return [...listHits(search, notes), ...listHits(fileSearch, notes)];
}

/** Returns the candidate notes of each section of a brief, deduplicated and in rank order. */
export function selectCandidates(scope: BriefScope, notes: Notes): Record<Section, Note[]> {
  const { projects, connector } = scope;
  const visibleProjects = listVisibleProjects(projects);
  const selectedIds = new Set<string>();
  const takeUnselected = (matches: Note[]) =>
    matches.filter(({ id }) => !selectedIds.has(id) && selectedIds.add(id));
  const selectRanked = (filter: Filter) =>
    rankNotes(takeUnselected(listNewestFindings(filter, notes)), notes, scope);
  const candidates = {
    handover: takeUnselected(listHandovers(scope, notes)),
    pinned: takeUnselected(notes.listPinned().filter(({ project }) => visibleProjects.includes(project))),
    relevant: takeUnselected(listTaskHits(scope.taskSearch, notes)),
    changed: takeUnselected(listHits(scope.changeSearch, notes)),
    global: selectRanked({
      project: [GLOBAL_PROJECT],
      kind: FINDING_KINDS,
    }).sort((a, b) => Number(b.kind === "rule") - Number(a.kind === "rule")),
    connector: connector ? selectRanked({ connector: [connector], project: visibleProjects }) : [],
    lasting: takeUnselected(listLastingNotes(scope, notes)),
    project: selectRanked({ project: projects, kind: [DEFAULT_KIND] }),
  };
  const progress = listNewestFindings({ project: projects, kind: ["progress"] }, notes, MAX_PROGRESS_NOTES);
  return { ...candidates, project: [...candidates.project, ...takeUnselected(progress)] };
}

/** Lists the notes about `connectors` from every project, because facts about a tool are project-independent. */
export function listConnectorNotes(connectors: string[], notes: Notes, now: number): Note[] {
  const matches = connectors.flatMap((connector) => listNewestFindings({ connector: [connector] }, notes));
  if (matches.length === 0) return [];
  const pinned = notes
    .listPinned()
    .filter(({ connector }) => connector !== null && connectors.includes(connector));
  const unpinned = matches.filter((note) => !pinned.some(({ id }) => id === note.id));
  return [...pinned, ...rankNotes(unpinned, notes, { branch: null, now })];
}
