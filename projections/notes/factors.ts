/** The multipliers of a note's score. */
import { containsMatch, type Match, type Order } from "../search/index.ts";
import { hashFacet, type NoteIndex } from "./note-index.ts";
import type { Factors, Search } from "./search.ts";

const AUTHOR_FACTOR = 2;
const DATE_FACTOR = 3;
const PROJECT_FACTOR = 1.25;
const PROGRESS_FACTOR = 0.5;
/** A new note gains this fraction of its score, and half as much at `HALF_BONUS_AGE_MS`. */
const RECENCY_BONUS = 0.1;
/** A query with files is about work in progress, to which the latest notes matter most. */
const FILE_RECENCY_BONUS = 1;
const HALF_BONUS_AGE_MS = 3 * 86_400_000;

export interface FactorSource {
  getFactors(doc: number): Factors;
  boost: NonNullable<Order["boost"]>;
}

export function createFactors(
  { periods, currentProjects, filter, files, now }: Search,
  authors: Match[],
  index: NoteIndex,
): FactorSource {
  const projects = currentProjects.map(hashFacet);
  const { time, facets } = index;
  const recencyBonus = files.length > 0 ? FILE_RECENCY_BONUS : RECENCY_BONUS;
  const referenceTime = Math.min(now, filter.until ?? now);
  const getAuthorFactor = (doc: number) =>
    authors.some((name) => containsMatch(doc, name)) ? AUTHOR_FACTOR : 1;
  const getDateFactor = (doc: number) =>
    periods.some(([from, to]) => time.get(doc) >= from && time.get(doc) < to) ? DATE_FACTOR : 1;
  const getProjectFactor = (doc: number) =>
    projects.length > 0 && projects.includes(facets.project.get(doc)) ? PROJECT_FACTOR : 1;
  const getKindFactor = (doc: number) => (!filter.kind && index.isProgress(doc) ? PROGRESS_FACTOR : 1);
  const getRecencyFactor = (doc: number) =>
    1 + recencyBonus / (1 + Math.max(0, referenceTime - time.get(doc)) / HALF_BONUS_AGE_MS);
  return {
    getFactors: (doc) => ({
      author: getAuthorFactor(doc),
      date: getDateFactor(doc),
      project: getProjectFactor(doc),
      kind: getKindFactor(doc),
      recency: getRecencyFactor(doc),
    }),
    boost: {
      getFactor: (doc) =>
        getAuthorFactor(doc) *
        getDateFactor(doc) *
        getProjectFactor(doc) *
        getKindFactor(doc) *
        getRecencyFactor(doc),
      maxFactor:
        (authors[0] ? AUTHOR_FACTOR : 1) *
        (periods[0] ? DATE_FACTOR : 1) *
        (currentProjects[0] ? PROJECT_FACTOR : 1) *
        (1 + recencyBonus),
    },
  };
}
