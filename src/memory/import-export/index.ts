export { exportData } from "./export.ts";
export { importData } from "./import.ts";
export { iterateNoteLines } from "./note-lines.ts";
