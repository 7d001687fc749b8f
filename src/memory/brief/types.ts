import type { NoteKind } from "../../../schemas/memory.ts";
import type { DirectoryEntry } from "../skills/index.ts";
import type { Section } from "./selection.ts";

export interface BriefNote {
  section: Section;
  id: string;
  topic: string;
  kind?: NoteKind;
  author: string | null;
  age: string;
  branch: string | null;
  conflicts_with?: string[];
  note: string;
  truncated?: true;
  note_length?: number;
}

export interface BriefMeta {
  notice: string;
  skills?: DirectoryEntry[];
  /** The latest topics that the brief has no note of. */
  topics?: string[];
  /** When this device last synced. Absent if sync is disabled. */
  last_synced?: string;
  /** The number of recent or pinned notes that did not fit the budget. Older notes are not counted. */
  omitted?: number;
  hint?: string;
}
