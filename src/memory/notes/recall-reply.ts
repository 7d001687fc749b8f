/** Fits the rows of a search or a list into a reply. */
import type { Hit, ScoreComponents } from "../../../projections/notes/index.ts";
import type { Match } from "../../../projections/search/index.ts";
import { DEFAULT_KIND } from "../../../schemas/memory.ts";
import { estimateTokenBytes, type PageMeta, RESERVED_BYTES, type Reply } from "../../core/operation/index.ts";
import { formatCount } from "../../platform/text/index.ts";
import { fitNotes } from "./fit.ts";
import type { NeighbourRow } from "./recall-one.ts";
import type { NoteRow } from "./row.ts";

export interface RecalledNote extends NoteRow {
  /** Set if the row is not a note. `topic` is then the feature's title, and `note` the text of its `part`. */
  type?: "feature";
  part?: "title" | "outcome" | "decision";
  score?: number;
  /** Set if the note does not match the query, and is included because the related note `via` does. */
  via?: Hit["via"];
  explain?: ScoreComponents;
  neighbours?: NeighbourRow[];
}

export interface RecallMeta extends PageMeta {
  /** The number of truncated notes. */
  truncated?: number;
  /** How many notes of other projects match, counted up to 1,000. `all_projects` returns them. */
  other_project_matches?: number;
}

export interface RecallPage {
  rows: RecalledNote[];
  hasMore: boolean;
  excludedCount: number;
  matches?: Match[];
  hint?: string | undefined;
}

export const MAX_EXCLUDED_COUNT = 1000;

/** Omits the details that a lookup by id provides. The project is kept if it is not one of `currentProjects`. */
export function toLeanRow(row: RecalledNote, currentProjects: (string | null)[]): RecalledNote {
  const {
    session_id,
    connector,
    branch,
    commit,
    keywords,
    files,
    refs,
    supersedes,
    more_links,
    score,
    ...lean
  } = row;
  if (lean.kind === DEFAULT_KIND) delete lean.kind;
  if (currentProjects.includes(lean.project ?? null)) delete lean.project;
  return lean;
}

export function buildRecallReply(
  { rows, hasMore, excludedCount, matches, hint }: RecallPage,
  { offset, budget }: { offset: number; budget: number },
): Reply<RecalledNote, RecallMeta> {
  const data = fitNotes(rows, estimateTokenBytes(budget) - RESERVED_BYTES, matches);
  const truncated = data.filter((row) => row.truncated).length;
  const meta: RecallMeta = {};
  const hints = hint ? [hint] : [];
  if (truncated > 0) {
    meta.truncated = truncated;
    hints.push(`${formatCount(truncated, "note")} truncated; recall an id for the full text.`);
  }
  if (hasMore || data.length < rows.length) {
    meta.next_offset = offset + data.length;
    hints.push(
      `${data.length < rows.length ? "The budget is exhausted; raise it or" : "More is available;"} repeat with offset ${meta.next_offset}.`,
    );
  }
  if (excludedCount > 0) {
    meta.other_project_matches = excludedCount;
    const count = formatCount(excludedCount, "matching note");
    const quantity = excludedCount < MAX_EXCLUDED_COUNT ? count : `At least ${count}`;
    hints.push(`${quantity} in other projects; repeat with all_projects.`);
  }
  return { data, meta: hints.length > 0 ? { ...meta, hint: hints.join(" ") } : meta };
}
