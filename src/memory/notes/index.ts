export { hasOtherAttributes, normalizePath, redactAttributes } from "./attributes.ts";
export { readEditableNote } from "./editable.ts";
export { fitNotes } from "./fit.ts";
export { forgetNotes } from "./forget.ts";
export { createNoteNotFoundError, requireCurrentNote, requireNote } from "./lookup.ts";
export { pinNotes, unpinNotes } from "./pin.ts";
export {
  listMatchingProjects,
  listProjectNames,
  parseProjectName,
  resolveProjectFilter,
  resolveProjectName,
  resolveRequestedProjects,
} from "./project.ts";
export { purgeEntities } from "./purge.ts";
export { findNotes, recallNotes } from "./recall.ts";
export type { RecalledNote } from "./recall-reply.ts";
export { HANDOVER_TOPIC, rememberNote } from "./remember.ts";
export { restoreNotes } from "./restore.ts";
export { createNoteRowMapper, type NoteRow } from "./row.ts";
export { listVisibleProjects, resolveScope, type Scope } from "./scope.ts";
export { createSearch, type OtherSource } from "./search.ts";
