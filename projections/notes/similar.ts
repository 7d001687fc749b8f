import type { Db } from "../projection.ts";
import { collectDocumentTerms, isWord, parseQuery, selectTopDocs } from "../search/index.ts";
import { type Filter, getNoteByDoc, type Note } from "./note.ts";
import { buildNoteDocument, type NoteIndex } from "./note-index.ts";

const MAX_TERMS = 32;
/** The number of rarest terms used to find candidates. */
const PROBE_TERM_COUNT = 6;
/** The minimum IDF-weighted fraction of the terms that a similar note contains. */
const MIN_SIMILARITY = 0.45;

/** Under one topic, the minimum fraction of the shorter note's words that the other contains. */
const MIN_WORD_OVERLAP = 0.6;
const MAX_COMPARED_CHARACTERS = 1000;
/** A restatement adds these, and changes numbers, while the subject stays the same. */
const CHANGE_WORDS = "now no not never longer anymore actually instead currently still always";

/** Selects the `candidates` that may state another value for the subject of `terms`, as "skew is 60 s" does for "skew is now 5 s". */
function selectSameSubject(terms: string[], candidates: Note[]): Note[] {
  if (candidates.length === 0) return candidates;
  const changeTerms = new Set(parseQuery(CHANGE_WORDS).terms);
  const getSubjectTerms = (allTerms: string[]) => new Set(allTerms.filter(isWord)).difference(changeTerms);
  const own = getSubjectTerms(terms);
  return candidates.filter(({ note }) => {
    const other = getSubjectTerms(parseQuery(note.slice(0, MAX_COMPARED_CHARACTERS)).terms);
    const sharedCount = own.intersection(other).size;
    return sharedCount > 0 && sharedCount >= MIN_WORD_OVERLAP * Math.min(own.size, other.size);
  });
}

/** Lists up to `limit` notes that match `filter` and are similar to `terms` or, under `topic`, may contradict them. */
export function findSimilarNotes(
  db: Db,
  index: NoteIndex,
  { terms, topic }: { terms: string[]; topic: string | undefined },
  filter: Filter,
  limit: number,
): Note[] {
  const { text } = index;
  const termFrequencies = terms
    .slice(0, MAX_TERMS)
    .map((term) => ({ term, documentFrequency: text.getDocumentFrequency(term) }));
  // A term that occurs in no note is weighted like one that occurs in exactly one.
  const sumIdf = (matches: typeof termFrequencies) =>
    matches.reduce((sum, { documentFrequency }) => sum + text.computeIdf(Math.max(documentFrequency, 1)), 0);
  const minIdfSum = sumIdf(termFrequencies) * MIN_SIMILARITY;
  const indexedTerms = termFrequencies
    .filter(({ documentFrequency }) => documentFrequency > 0)
    .sort((a, b) => a.documentFrequency - b.documentFrequency);
  const hasTopic = db.getValue("SELECT 1 FROM notes WHERE topic = ? AND current = 1", topic) !== undefined;
  const canBeSimilar = sumIdf(indexedTerms) >= minIdfSum;
  if (!hasTopic && !canBeSimilar) return [];
  const scores = text.scoreDocuments(
    indexedTerms.slice(0, PROBE_TERM_COUNT).map(({ term }) => text.matchExactTerm(term)),
  );
  const listCandidates = (candidateFilter: Filter): Note[] =>
    selectTopDocs(scores, limit, {
      breakTie: index.compareNewestFirst,
      accepts: index.createPredicate(candidateFilter),
    }).flatMap(({ doc }) => getNoteByDoc(db, doc) ?? []);
  const similar = (canBeSimilar ? listCandidates(filter) : []).filter((note) => {
    const noteTerms = collectDocumentTerms(buildNoteDocument(note));
    return sumIdf(indexedTerms.filter(({ term }) => noteTerms.has(term))) >= minIdfSum;
  });
  const topicCandidates = (hasTopic && topic ? listCandidates({ ...filter, topic: [topic] }) : []).filter(
    (note) => !similar.some(({ doc }) => doc === note.doc),
  );
  return [...similar, ...selectSameSubject(terms, topicCandidates)].slice(0, limit);
}
