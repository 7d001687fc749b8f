export { prepareDiagnosis } from "./diagnosis.ts";
export { findSessions, readTranscript, type Transcript } from "./find.ts";
