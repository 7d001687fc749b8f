/** The input and the result of a note search. */
import type { Match, Query } from "../search/index.ts";
import type { Filter, Note } from "./note.ts";
import type { Boost } from "./score-propagation.ts";

export interface Search {
  query: Query;
  /** Other phrasings of `query`. Their quotes require nothing. */
  alternatives: Query[];
  /** Repository-relative paths. */
  files: string[];
  filter: Filter;
  /** The time from which ages are measured, in milliseconds since 1970. */
  now: number;
  /** Omits the hits that do not match well. */
  hasThreshold: boolean;
  /** The time ranges in the query, as [from, to) in milliseconds. */
  periods: [number, number][];
  /** The query terms that specify `periods`. */
  timeTerms: string[];
  /** The query is only a time expression, so every note in `periods` matches. */
  isTimeOnly: boolean;
  /** The names of the caller's project, whose notes are boosted. */
  currentProjects: string[];
  /** Counts up to this many matches that only `filter.project` excludes. By default none. */
  excludedLimit?: number;
}

export interface Factors {
  author: number;
  date: number;
  project: number;
  kind: number;
  recency: number;
}

export interface ScoreComponents extends Factors {
  text: number;
  files: number;
  neighbours: number;
  /** Set if the note ranks first because no other note contains this identifier. */
  sole_holder_of?: string;
}

export interface Hit {
  note: Note;
  score: number;
  parts: ScoreComponents;
  /** The source of the propagated score, if the note matches no term itself. */
  via?: { id: string; relation: Boost["relation"] };
}

export interface SearchResult {
  hits: Hit[];
  hasMore: boolean;
  matches: Match[];
  /** The matches in other projects, at most `excludedLimit`. */
  excludedCount: number;
  /** Measures how well a hit matches, on a scale that other indexes share. */
  getStrength(note: Note): number;
}
