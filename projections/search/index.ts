export { extractTerms, foldText, isNgram, isWord } from "./analysis.ts";
export { Column } from "./column.ts";
export { findExcerptStart } from "./excerpt.ts";
export { fusePhrasings } from "./fusion.ts";
export { hashText } from "./hash.ts";
export { containsPhrases, parseQuery, type Query } from "./query.ts";
export { getMinStrength, measureRelevance, type Relevance } from "./relevance.ts";
export type { Scores } from "./scores.ts";
export { isStopTerm } from "./stop-words.ts";
export {
  collectDocumentTerms,
  containsMatch,
  type Document,
  type Match,
  SEARCH_TABLES,
  TextIndex,
} from "./text-index.ts";
export { type Order, type Ranked, selectTopDocs } from "./top.ts";
