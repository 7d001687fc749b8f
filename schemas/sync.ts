/** The files under `sync/` in a home. */
import * as z from "zod";
import { LOCAL_MEMORY } from "./memory.ts";
import { LOCAL_PROJECTS } from "./projects.ts";
import { WORKLOG } from "./worklog.ts";

const hex = z.string().regex(/^[0-9a-f]{64}$/);

const location = z.union([
  z.object({ relay: z.string(), insecure: z.boolean().optional() }),
  z.object({ dir: z.string() }),
]);
export type Location = z.infer<typeof location>;

export const syncAccount = z.object({
  location,
  /** The account's encryption key. Every device of the account has it; the relay never does. */
  key: hex,
  /** The seed of this device's signing key. */
  seed: hex,
  /** The public key of the recovery code, kept to register again with a relay that lost the account. */
  recovery: hex,
  /** After `cloud disable`: nothing is sent, and enabling again resumes the same account. */
  disabled: z.boolean().optional(),
});
export type SyncAccount = z.infer<typeof syncAccount>;

export const SYNCED_BY_DEFAULT = ["memory", "farm"];
export const OPTIONAL_STREAMS = [...SYNCED_BY_DEFAULT, "worklog", "credentials"];

/** Replaces `worklog` for the features of projects that stay on the device. */
export const LOCAL_WORKLOG = "worklog_local";

/** For each stream that holds projects' data, the stream that replaces it for an excluded project. */
export const LOCAL_COUNTERPARTS = new Map([
  ["memory", LOCAL_MEMORY],
  [WORKLOG, LOCAL_WORKLOG],
]);

/** Streams that are never sent or received. */
export const LOCAL_STREAMS = ["device", "activity", LOCAL_MEMORY, LOCAL_WORKLOG, LOCAL_PROJECTS];

export const syncScope = z.object({
  streams: z
    .array(z.string())
    .overwrite((streams) => streams.filter((stream) => !LOCAL_STREAMS.includes(stream))),
  excluded_projects: z.array(z.string()),
  /** Former names of each excluded project. Its forks share them, so they exclude no repository. */
  former_names: z.record(z.string(), z.array(z.string())).optional(),
});
export type SyncScope = z.infer<typeof syncScope>;

/** The sync state of one segment's remote document. */
const documentSyncState = z.object({
  segment: z.string(),
  /** The position up to which the document has been fetched. */
  at: z.string().optional(),
  /** Local files whose entries all exist on the remote. */
  files: z.array(z.string()),
  /** Digests of all its commits on the remote. Kept, if known, while this device may still pack the segment. */
  commits: z.array(z.string()).optional(),
  /** The number of the segment's entries that exist both locally and on the remote. */
  entries: z.int(),
  /** Its events were copied to other local segments, because a different local segment has the same name. */
  displaced: z.boolean().optional(),
});
export type DocumentSyncState = z.infer<typeof documentSyncState>;

export const syncState = z.object({
  /** The account, remote location and device for which `tracks` is valid. */
  owner: z.string(),
  /** Keyed by document id. */
  tracks: z.record(z.string(), documentSyncState),
  /** True if pulled events may include purges that have not been applied yet. */
  unchecked: z.boolean().optional(),
});

/** For each stream, the stamp below which this device's events have been sent to the account. */
export const watermarks = z.object({ account: z.string(), stamps: z.record(z.string(), z.number()) });

export const syncStatus = z.object({
  synced_at: z.number().optional(),
  /** When the last attempt ended, and why it failed if it did. */
  tried_at: z.number().optional(),
  problem: z.string().optional(),
  /** True while a connection is open and receives change notifications. */
  live: z.boolean().optional(),
});
export type SyncStatus = z.infer<typeof syncStatus>;

/** Caches the secret derived from the farm's code, to avoid key stretching on every sync. */
export const farmSecret = z.object({ code: z.string(), secret: hex });
