import { hash } from "node:crypto";
import * as z from "zod";
import { historyView } from "../../../projections/history/index.ts";
import { notesView } from "../../../projections/notes/index.ts";
import type { Projection } from "../../../projections/projection.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import type { StoredEvent } from "../../../schemas/event.ts";
import { getContentId, isPurge } from "../../../schemas/index.ts";
import { type DocumentSyncState, LOCAL_STREAMS } from "../../../schemas/sync.ts";
import {
  countSegmentEntries,
  type Log,
  parseSegmentId,
  type Segment,
  type SegmentName,
} from "../../storage/log/index.ts";
import type { Views } from "../../storage/views/index.ts";
import { type AccountKey, type Remote, RemoteError } from "../remote/index.ts";
import type { SyncState } from "./sync-state.ts";

export interface SyncStats {
  sent: number;
  received: number;
  /** Chunks that failed the acceptance rule. */
  rejected: number;
  /** The IDs of segments that the remote offered although their stream is local-only. */
  refused: Set<string>;
  hasReceivedPurge: boolean;
  hasUnsupportedFormat?: true;
}

export interface SyncConnection {
  log: Log;
  views: Views;
  remote: Remote;
  key: AccountKey;
  syncState: SyncState;
}

/** A document's first chunk. It is encrypted, so that the remote learns neither the stream nor the device. */
const header = z.object({
  format: z.int(),
  segment: z.string().optional(),
  key: z.instanceof(Uint8Array).optional(),
});
/** The version of a document's header and chunks. */
const FORMAT = 1;

/** Packing preserves the bytes of a commit, so its digest identifies a commit that was already sent. */
const hashCommit = (commit: Uint8Array) => hash("sha256", commit, "base64url").slice(0, 16);

const isPack = (name: string) => name.endsWith(".pack");

const MAX_BATCH_BYTES = 4 << 20;
/** At this event count, views apply received events while they are in memory, to avoid decoding them again. */
export const BULK_EVENT_THRESHOLD = 100;

/** Includes `key`, because two clones of one disk can each create a segment with the same name. */
export const deriveDocumentId = (account: AccountKey, segment: string, key: Uint8Array): string =>
  account.deriveId(`${segment} ${Buffer.from(key).toString("hex")}`);

/** Transfers one document's chunks between the log and the remote. */
export class SegmentTransfer {
  readonly #connection: SyncConnection;
  readonly #doc: string;
  readonly #stats: SyncStats;

  constructor(connection: SyncConnection, doc: string, stats: SyncStats) {
    this.#connection = connection;
    this.#doc = doc;
    this.#stats = stats;
  }

  /** Downloads the chunks after `from`, and returns their event IDs. Undefined if the remote cannot resume there. */
  async pull(from: string | undefined): Promise<Set<string> | undefined> {
    const { remote, key: account, syncState } = this.#connection;
    const ids = new Set<string>();
    const rejectedBefore = this.#stats.rejected;
    const seenPositions = new Set<string>();
    for (let position = from; ;) {
      const page = await remote.fetch(this.#doc, position);
      if (!page) return undefined;
      const { format = FORMAT, segment = "", key } = account.decrypt(this.#doc, header, page.header) ?? {};
      if (format > FORMAT) {
        this.#stats.hasUnsupportedFormat = true;
        return ids;
      }
      const name = parseSegmentId(segment);
      if (!name || !key || seenPositions.has(page.position)) {
        this.#stats.rejected++;
        return ids;
      }
      // Its events would be trusted as this device's own, such as a gateway key or a run to resume.
      if (LOCAL_STREAMS.includes(name.stream)) {
        this.#stats.refused.add(name.id);
        return ids;
      }
      for (const { id } of await this.#acceptChunks(name, key, page.chunks)) ids.add(id);
      position = page.position;
      seenPositions.add(position);
      // The position does not advance past a rejected chunk, which may have been corrupted only in transit.
      if (this.#stats.rejected === rejectedBefore)
        syncState.ensureDocumentState(this.#doc, segment).at = position;
      if (!page.more) return ids;
    }
  }

  /** Uploads the entries of `segment` that the remote lacks. `existsOnRemote` is true if it lists the document. */
  async send(
    segment: Segment,
    documentState: DocumentSyncState,
    existsOnRemote: boolean,
    purging: boolean,
  ): Promise<void> {
    const files = (await this.#connection.log.createReplica()).readDataFiles(segment, documentState.files);
    if (!existsOnRemote || ![...files.keys()].some(isPack))
      await this.#push(segment, documentState, files, purging);
    else if (documentState.commits) await this.#pushNewCommits(segment, documentState, files, purging);
    else if (!(await this.#isOnlyRepacked(segment, documentState)))
      await this.#reconcile(segment, documentState, purging);
  }

  /** Counts unique IDs, because a partially written pack of another device's segment duplicates entries. */
  async #isOnlyRepacked(segment: Segment, documentState: DocumentSyncState): Promise<boolean> {
    const { log } = this.#connection;
    const replica = await log.createReplica();
    return (
      segment.device !== log.account?.device &&
      replica.listEventIds(replica.readDataFiles(segment).values()).length <= documentState.entries
    );
  }

  async #store(
    segment: Segment,
    documentState: DocumentSyncState,
    chunks: Uint8Array[],
    purging: boolean,
  ): Promise<void> {
    const { remote, key: account, log } = this.#connection;
    const encryptedHeader = account.encrypt(this.#doc, {
      format: FORMAT,
      segment: segment.id,
      key: (await log.createReplica()).getSegmentKey(segment),
    });
    const { before, after } = await remote.store({
      doc: this.#doc,
      header: encryptedHeader,
      chunks,
      purging,
    });
    if (before === documentState.at) documentState.at = after;
  }

  /** Uploads `files` of `segment` unmodified. */
  async #push(
    segment: Segment,
    documentState: DocumentSyncState,
    files: Map<string, Uint8Array>,
    purging: boolean,
  ): Promise<void> {
    const entryCounts = new Map(
      [...files.keys()].map((name) => [name, segment.files.get(name)?.entries ?? 0]),
    );
    if ([...files.keys()].some(isPack)) documentState.commits = undefined;
    for (const batch of splitIntoBatches([...files])) {
      const chunks = batch.map(([, content]) => content);
      await this.#store(segment, documentState, chunks, purging);
      const entries = batch.reduce((sum, [name]) => sum + (entryCounts.get(name) ?? 0), 0);
      documentState.files.push(...batch.map(([name]) => name));
      documentState.commits?.push(...chunks.map(hashCommit));
      documentState.entries += entries;
      this.#stats.sent += entries;
    }
  }

  /** Uploads only the unsent commits of this device's pack, which avoids a reconciliation. */
  async #pushNewCommits(
    segment: Segment,
    documentState: DocumentSyncState,
    files: Map<string, Uint8Array>,
    purging: boolean,
  ): Promise<void> {
    const sent = new Set(documentState.commits);
    const replica = await this.#connection.log.createReplica();
    const unsent = replica.listCommits(files.values()).filter((commit) => !sent.has(hashCommit(commit)));
    if (unsent.length > 0) {
      await this.#store(segment, documentState, [Buffer.concat(unsent)], purging);
      const entries = replica.listEventIds(unsent).length;
      documentState.commits?.push(...unsent.map(hashCommit));
      documentState.entries += entries;
      this.#stats.sent += entries;
    }
    documentState.files.push(...files.keys());
  }

  /** Used if both sides have part of `segment` and the sync state does not record which part. */
  async #reconcile(segment: Segment, documentState: DocumentSyncState, purging: boolean): Promise<void> {
    const { remote, log } = this.#connection;
    const replica = await log.createReplica();
    const files = replica.readDataFiles(segment);
    const key = replica.getSegmentKey(segment);
    const outcome = await remote.reconcile?.(this.#doc, [...files.values()]).catch((error) => {
      // Falls back to comparing whole files, which is slower but works if a remote chunk fails to load.
      const isFinal =
        error instanceof HarborError &&
        !(error instanceof RemoteError && ["failed", "quota"].includes(error.reason));
      if (isFinal) throw error;
    });
    if (!outcome || !key) return this.compare(segment, documentState, { shouldUpload: true, purging });
    const localEntryCount = replica.listEventIds(files.values()).length;
    this.#stats.sent += Math.max(0, localEntryCount - documentState.entries);
    Object.assign(documentState, { files: [...files.keys()], entries: localEntryCount });
    if (segment.device === log.account?.device)
      documentState.commits = replica.listCommits(files.values()).map(hashCommit);
    const rejectedBefore = this.#stats.rejected;
    await this.#acceptChunks(segment, key, outcome.gained.length > 0 ? [outcome.gained] : []);
    documentState.at = this.#stats.rejected === rejectedBefore ? outcome.position : undefined;
  }

  /** Downloads the whole document and repairs `segment`. If `shouldUpload`, uploads the files that the remote lacks. */
  async compare(
    segment: Segment,
    documentState: DocumentSyncState,
    { shouldUpload, purging }: { shouldUpload: boolean; purging: boolean },
  ): Promise<void> {
    // The remote may have lost some of the recorded commits.
    documentState.commits = undefined;
    const replica = await this.#connection.log.createReplica();
    const unsentQuarantinedFiles = replica
      .listQuarantinedFiles(segment)
      .filter(({ name }) => !documentState.files.includes(name));
    const expected = Math.max(
      documentState.entries,
      unsentQuarantinedFiles.length > 0
        ? countSegmentEntries(segment) + unsentQuarantinedFiles.reduce((sum, { entries }) => sum + entries, 0)
        : 0,
    );
    const remoteIds = (await this.pull(undefined)) ?? new Set();
    if (segment.retired || documentState.displaced) return;
    const files = [...replica.readDataFiles(segment)].map(([name, content]) => ({
      name,
      content,
      ids: replica.listEventIds([content]),
    }));
    const localIds = new Set(files.flatMap(({ ids }) => ids));
    if (segment.damaged.size > 0) replica.removeRepairedFiles(segment, localIds.size, expected);
    const missingFiles = files.filter(({ ids }) => ids.some((id) => !remoteIds.has(id)));
    const sharedEntryCount = [...localIds].filter((id) => remoteIds.has(id)).length;
    Object.assign(documentState, {
      files: files.filter((file) => !missingFiles.includes(file)).map(({ name }) => name),
      entries: sharedEntryCount,
    });
    if (!shouldUpload || missingFiles.length === 0) return;
    const { sent } = this.#stats;
    await this.#push(
      segment,
      documentState,
      new Map(missingFiles.map(({ name, content }) => [name, content])),
      purging,
    );
    documentState.entries = localIds.size;
    this.#stats.sent = sent + localIds.size - sharedEntryCount;
  }

  /** Stores `chunks` and returns their events. If the batch is rejected, retries each chunk separately. */
  async #acceptChunks(name: SegmentName, key: Uint8Array, chunks: Uint8Array[]): Promise<StoredEvent[]> {
    const { log, views, syncState } = this.#connection;
    if (chunks.length === 0) return [];
    const replica = await log.createReplica();
    const local = log.catalog.getSegment(name.id);
    if (local?.damaged.size && syncState.getDocumentId(local) === this.#doc) replica.restoreKey(local, key);
    const outcome = replica.acceptChunks(name, key, chunks);
    if (outcome.kind === "rejected") {
      const events: StoredEvent[] = [];
      if (chunks.length === 1) this.#stats.rejected++;
      else for (const chunk of chunks) events.push(...(await this.#acceptChunks(name, key, [chunk])));
      return events;
    }
    const added =
      outcome.kind === "stored" ? outcome.added : await this.#copyToLocalSegment(name.stream, outcome.events);
    if (outcome.kind === "displaced") syncState.ensureDocumentState(this.#doc, name.id).displaced = true;
    else {
      const documentState = syncState.bindSegment(this.#doc, name.id);
      if (outcome.file) documentState.files.push(outcome.file);
      documentState.entries += added.length;
    }
    this.#stats.received += added.length;
    this.#stats.hasReceivedPurge ||= added.some(isPurge);
    // Updates the notes view now, because search depends on it. Maintenance updates the unopened views.
    const projectionsToUpdate = new Set<Projection>([
      notesView,
      ...views.listOpenViews().map(({ projection }) => projection),
    ]);
    if (added.length >= BULK_EVENT_THRESHOLD) await views.openAll([...projectionsToUpdate]);
    return outcome.events;
  }

  /** Appends the new `events` of a displaced segment to this device's own segments. */
  async #copyToLocalSegment(stream: string, events: StoredEvent[]): Promise<StoredEvent[]> {
    const { reader: history, checkpoint } = await this.#connection.views.open(historyView);
    const unseen = events.filter(
      (event) =>
        checkpoint.findFirstSegmentKey(event.id) === undefined &&
        !history.isPurged(getContentId(event) ?? ""),
    );
    for await (const _ of this.#connection.log.appendInBulk(stream, unseen));
    return unseen;
  }
}

function* splitIntoBatches(files: [string, Uint8Array][]): Generator<[string, Uint8Array][]> {
  for (let start = 0, end = 0; start < files.length; start = end) {
    for (let bytes = 0; end < files.length && bytes < MAX_BATCH_BYTES; end++)
      bytes += files[end]?.[1].length ?? 0;
    yield files.slice(start, end);
  }
}
