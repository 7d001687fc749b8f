export { CallJournal } from "./calls.ts";
export { EvidenceStore } from "./evidence.ts";
export { RESULT_ID_PATTERN, ResultStore, type StoredResult } from "./store.ts";
