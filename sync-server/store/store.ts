import { createHash } from "node:crypto";
import { HarborError } from "../../schemas/envelope.ts";

/** The version of the file layout and of the table schema. */
export const STORE_FORMAT = "1";
/** How long a shared blob's metadata is retained after it expires. */
export const BLOB_RETENTION_MS = 7 * 86_400_000;

export interface Device {
  /** Encrypted with the account's key, in base64. */
  name: string;
  added_at: number;
  seen_at: number;
  revoked: boolean;
}

export interface SharedBlob {
  by: string;
  expires_at: number;
  enrols: boolean;
  /** Absent if anyone may claim it any number of times. */
  most_claims?: number | undefined;
  claimants: string[];
  claims: number;
  /** True once the content is deleted. The metadata remains for `BLOB_RETENTION_MS`, to report why a claim fails. */
  emptied?: boolean;
}

export interface AccountRecord {
  created_at: number;
  recovery: string;
  devices: Record<string, Device>;
  drops: Record<string, SharedBlob>;
  /** The account's alias. */
  signpost?: string;
}

/** A named, append-only list of chunks. The first chunk is its header. */
export interface StoredDocument {
  name: string;
  /** The position after its last chunk. */
  head: string;
  bytes: number;
  retired: boolean;
}

export interface Chunk {
  bytes: Uint8Array;
  /** The document's position after this chunk. */
  position: string;
}

/** One account's data, while the account is locked. Every change is durable when the lock is released. */
export interface AccountStore {
  readRecord(): Promise<AccountRecord | undefined>;
  saveRecord(record: AccountRecord): Promise<void>;
  deleteAccount(): Promise<void>;
  listDocuments(): Promise<StoredDocument[]>;
  findDocument(name: string): Promise<StoredDocument | undefined>;
  getUsedBytes(): Promise<number>;
  /** Reads chunks from the 0-based index `startIndex` until their total size reaches `maxBytes`. */
  readChunks(name: string, startIndex: number, maxBytes: number): Promise<Chunk[]>;
  appendChunks(name: string, chunks: Chunk[]): Promise<void>;
  /** If `shouldRetire` is true, `name` remains, marked as retired. */
  deleteDocument(name: string, shouldRetire: boolean): Promise<void>;
  /** Maps `name` to this account until the account is deleted. No effect if `name` already maps to another. */
  registerAlias(name: string): Promise<void>;
  /** Returns the account that `name` maps to. */
  resolveAlias(name: string): Promise<string | undefined>;
}

export interface Store {
  /** Generated on first use, and shared by every process that uses the store. */
  getSignupToken(): Promise<string>;
  listAccounts(): Promise<string[]>;
  /** Lists the accounts whose `getNextExpiry` is at or before `now`. */
  listExpiringAccounts(now: number): Promise<string[]>;
  withAccount<T>(account: string, callback: (accountStore: AccountStore) => Promise<T>): Promise<T>;
  /** Notifies the other processes that use this store that `account` changed. */
  publishChange(account: string): Promise<void>;
  /** Starts serving. `listener` is called without an account if notifications may have been missed. */
  serve(listener: (account?: string) => void): Promise<void>;
  /** Rejects if the store cannot be reached. */
  checkHealth(): Promise<void>;
  close(): Promise<void>;
}

export function requireFormat(actualFormat: string, location: string): void {
  if (actualFormat === STORE_FORMAT) return;
  throw new HarborError(
    "unsupported_format",
    `${location} has relay storage format ${actualFormat}; this version supports format ${STORE_FORMAT}`,
    "Upgrade Harbor.",
  );
}

/** Returns the next time at which a shared blob's content or metadata must be deleted, if any. */
export function getNextExpiry({ drops }: AccountRecord): number | undefined {
  const times = Object.values(drops).map(
    ({ expires_at, emptied }) => expires_at + (emptied ? BLOB_RETENTION_MS : 0),
  );
  return times.length > 0 ? Math.min(...times) : undefined;
}

/** Lists the shared blobs that are unexpired at `now`, excluding invites. */
export const listActiveBlobs = ({ drops }: AccountRecord, now: number): [string, SharedBlob][] =>
  Object.entries(drops).filter(([, { expires_at, enrols }]) => expires_at > now && !enrols);

export const parseChunkCount = (position: string | undefined): number =>
  Number.parseInt(position ?? "0", 10) || 0;

/** Assigns each of `chunks` its position: a sequence number and a hash chained from `head`. */
export function chainChunks(head: string | undefined, chunks: Uint8Array[]): Chunk[] {
  let position = head ?? "0";
  return chunks.map((bytes) => {
    position = `${parseChunkCount(position) + 1}:${createHash("sha256").update(position).update(bytes).digest("hex").slice(0, 16)}`;
    return { bytes, position };
  });
}
