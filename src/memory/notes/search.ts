/** Runs a search over the notes, and merges the matches of another source into it. */
import type { Filter, Hit, Notes, Search } from "../../../projections/notes/index.ts";
import { extractTerms, isStopTerm, parseQuery } from "../../../projections/search/index.ts";
import { GLOBAL_PROJECT } from "../../../schemas/memory.ts";
import type { Context } from "../../core/operation/index.ts";
import { resolveFilePaths } from "./attributes.ts";
import { extractPeriods } from "./period.ts";
import { listCurrentProjectNames } from "./project.ts";
import type { RecalledNote, RecallPage } from "./recall-reply.ts";
import { createNoteRowMapper } from "./row.ts";

export interface SearchInput {
  query?: string | undefined;
  alternatives?: string[] | undefined;
  files?: string[] | undefined;
  as_of?: string | undefined;
}

/** Returns the good matches that are not notes, strongest first. */
export type OtherSource = (search: Search) => Promise<{ row: RecalledNote; strength: number }[]>;

const NO_MATCH_HINT =
  "Nothing matches well. Retry with alternatives (other phrasings, likely identifiers), or with limit for weak matches.";

const roundScore = (value: number) => Number(value.toPrecision(4));

/** The search has a relevance threshold, and counts no matches in other projects. */
export async function createSearch(
  input: SearchInput,
  filter: Filter,
  notes: Notes,
  context: Context,
): Promise<Search> {
  const text = input.query ?? "";
  const query = parseQuery(text);
  const now = await context.getReferenceTime(input.as_of);
  const { periods, rest } = extractPeriods(text, now);
  const projects = (await listCurrentProjectNames(notes, context)).filter((project) => project !== null);
  const nonTimeTerms = new Set(periods.length > 0 ? extractTerms(rest) : query.terms);
  return {
    query,
    alternatives: input.alternatives?.map(parseQuery) ?? [],
    files: (await resolveFilePaths(input.files, context)) ?? [],
    filter,
    now,
    hasThreshold: true,
    periods,
    timeTerms: query.terms.filter((term) => !nonTimeTerms.has(term)),
    isTimeOnly:
      periods.length > 0 &&
      query.phrases.length === 0 &&
      [...nonTimeTerms].every((term) => isStopTerm(term) || /^\W+$/.test(term)),
    currentProjects: projects.length > 0 ? [...projects, GLOBAL_PROJECT] : [],
  };
}

function explainScore({ parts }: Hit): Hit["parts"] {
  const { text, files, neighbours, recency } = parts;
  return {
    ...parts,
    text: roundScore(text),
    files: roundScore(files),
    neighbours: roundScore(neighbours),
    recency: roundScore(recency),
  };
}

export function searchNotes(
  search: Search,
  { limit, offset, explain }: { limit: number; offset: number; explain?: boolean | undefined },
  notes: Notes,
  otherMatches: Awaited<ReturnType<OtherSource>>,
): RecallPage {
  // The position of another match depends on all earlier notes, so merging starts at the first page.
  const skippedCount = otherMatches.length > 0 ? 0 : offset;
  const end = offset + limit - skippedCount;
  const { hits, hasMore, matches, excludedCount, getStrength } = notes.ranking.search(
    search,
    end,
    skippedCount,
  );
  const toRow = createNoteRowMapper(notes);
  let pending = otherMatches;
  const merged: RecalledNote[] = [];
  for (const hit of hits) {
    const { note, score, via } = hit;
    if (pending.length > 0) {
      const noteStrength = getStrength(note);
      merged.push(...pending.filter(({ strength }) => strength > noteStrength).map(({ row }) => row));
      pending = pending.filter(({ strength }) => strength <= noteStrength);
    }
    const row: RecalledNote = Object.assign(toRow(note), { score: roundScore(score) }, via && { via });
    if (explain) row.explain = explainScore(hit);
    merged.push(row);
  }
  merged.push(...pending.map(({ row }) => row));
  const rows = merged.slice(offset - skippedCount, end);
  const hasNoMatch = search.hasThreshold && offset === 0 && rows.length === 0 && notes.size > 0;
  return {
    rows,
    hasMore: hasMore || merged.length > end,
    excludedCount,
    matches,
    hint: hasNoMatch ? NO_MATCH_HINT : undefined,
  };
}
