/**
 * One sync cycle: pull, apply the received purges, push, then retire on the remote the segments that are
 * retired locally. This order ensures that a device that was offline cannot upload purged text, and that
 * the remote deletes a segment only after its surviving events are uploaded again.
 */
import { HarborError } from "../../../schemas/envelope.ts";
import { FARM } from "../../../schemas/farm.ts";
import { PROJECTS } from "../../../schemas/projects.ts";
import type { Progress } from "../../core/operation/index.ts";
import { publishDeviceExclusions, readSyncScope } from "../../core/sync-scope/index.ts";
import { formatCount } from "../../platform/text/index.ts";
import { countSegmentEntries, listDataFiles, type Segment } from "../../storage/log/index.ts";
import { erasePurgedData, findPurgeableSegment, retireSegment } from "../../storage/maintenance/index.ts";
import { type RemoteDocument, RemoteError } from "../remote/index.ts";
import { publishFarm } from "./public-farm.ts";
import { deleteStaleShares } from "./shares.ts";
import { deriveDocumentId, SegmentTransfer, type SyncConnection, type SyncStats } from "./transfer.ts";
import { advanceWatermarks, withholdExcluded } from "./withhold.ts";

/** Purges on other devices can restart a round. The limit stops a faulty relay from doing so indefinitely. */
const MAX_ROUNDS = 10;

export class SyncCycle {
  readonly #connection: SyncConnection;
  readonly #onProgress: ((progress: Progress) => void) | undefined;
  readonly stats: SyncStats = {
    sent: 0,
    received: 0,
    rejected: 0,
    refused: new Set(),
    hasReceivedPurge: false,
  };
  #listing = new Map<string, RemoteDocument>();
  readonly #streams: string[];
  readonly #keylessSegments = new Set<string>();

  constructor(connection: SyncConnection, onProgress?: (progress: Progress) => void) {
    this.#connection = connection;
    this.#onProgress = onProgress;
    this.#streams = [...readSyncScope(connection.log.home).streams, PROJECTS];
  }

  /** Resolves only after the remote has stored every event that is in the sync scope. */
  async run(): Promise<SyncStats> {
    try {
      for (let round = 1; !(await this.#runRound()); round++)
        if (round === MAX_ROUNDS) throw new RemoteError("failed");
    } finally {
      this.#connection.syncState.save();
    }
    const failure = this.#describeFirstFailure();
    if (failure)
      throw new HarborError("damaged", failure.message, `Everything else is synced. ${failure.hint}`);
    if (this.stats.hasUnsupportedFormat)
      throw new HarborError(
        "unsupported_format",
        "Another device has sent segments in a later format",
        "Everything else is synced. Upgrade Harbor to receive them.",
      );
    return this.stats;
  }

  /** Describes the first item that the cycle skipped as corrupt or invalid, if any. */
  #describeFirstFailure(): { message: string; hint: string } | undefined {
    const [keyless] = this.#keylessSegments;
    const [refused] = this.stats.refused;
    const [file, ...otherFiles] = this.#connection.remote.listDamagedFiles?.() ?? [];
    if (keyless)
      return {
        message: `The segment ${keyless} was not sent, because its key is damaged`,
        hint: 'Run "harbor doctor".',
      };
    if (refused)
      return {
        message: `The segment ${refused} was refused, because its stream is local-only`,
        hint: 'Harbor does not send it, so something else has the account\'s key. Move with "harbor cloud enable --new-account".',
      };
    if (file)
      return {
        message: `${file} is damaged or incompletely copied${otherFiles.length > 0 ? ` (and ${formatCount(otherFiles.length, "other file")})` : ""}`,
        hint: "If no copy is in progress, delete it; a device that has its events will write them again.",
      };
    if (this.stats.rejected === 0) return undefined;
    return {
      message: `Rejected ${formatCount(this.stats.rejected, "chunk")} from the remote: authentication failed, or existing entries would be modified`,
      hint: "If this repeats, the data on the relay or in the sync directory is corrupt or was tampered with.",
    };
  }

  async #runRound(): Promise<boolean> {
    const { log, views, remote, syncState } = this.#connection;
    this.#listing = new Map(
      (await remote.list()).map((remoteDocument) => [remoteDocument.doc, remoteDocument]),
    );
    log.catalog.refresh();
    // If the log is empty, every purge arrives in this pull, which sets `hasReceivedPurge`.
    const wasEmpty = [...log.catalog.listSegments()].length === 0;
    try {
      await this.#bindSegments();
      await this.#pull();
      const mayHoldPurged =
        (!wasEmpty && (syncState.needsPurgeCheck || this.stats.received > 0)) ||
        this.#listSegmentsToSend().length > 0 ||
        this.#listDocumentsToRetire().length > 0;
      if (this.stats.hasReceivedPurge || (mayHoldPurged && (await findPurgeableSegment(log, views))))
        await erasePurgedData(log, views);
      this.stats.hasReceivedPurge = false;
      syncState.needsPurgeCheck = false;
      if (this.#streams.includes(FARM)) await publishFarm(this.#connection);
      await publishDeviceExclusions(this.#connection);
      const checkedStamp = log.clock.now() * 1000;
      const pending = this.#listSegmentsToSend();
      await withholdExcluded(this.#connection, pending);
      // Computed before the push, because a concurrent purge's surviving events are not uploaded yet.
      const retiring = this.#listDocumentsToRetire();
      await this.#bindSegments();
      if (!(await this.#push(retiring.length > 0))) return false;
      if (pending.length > 0) advanceWatermarks(this.#connection, this.#streams, checkedStamp);
      for (const doc of retiring) if (!(await remote.retire(doc, syncState.get(doc)?.at))) return false;
    } catch (error) {
      if (error instanceof RemoteError && error.reason === "retired") return false;
      // Deleting a share needs no quota, and a forgotten note must not stay shared until space is freed.
      if (error instanceof RemoteError && error.reason === "quota") await deleteStaleShares(this.#connection);
      throw error;
    }
    await deleteStaleShares(this.#connection);
    return true;
  }

  /** A segment received from the remote may be uploaded again, even if this device excludes its stream. */
  #maySend(segment: Segment): boolean {
    const { syncState, log } = this.#connection;
    if (segment.retired || listDataFiles(segment).length === 0) return false;
    const isFromRemote =
      segment.device !== log.account?.device &&
      (syncState.get(syncState.getDocumentId(segment) ?? "")?.entries ?? 0) > 0;
    return this.#streams.includes(segment.stream) || (isFromRemote && !syncState.hasUnsent(segment));
  }

  #listSegmentsToSend(): Segment[] {
    const { syncState, log } = this.#connection;
    return [...log.catalog.listSegments()].filter(
      (segment) =>
        this.#maySend(segment) &&
        (syncState.hasUnsent(segment) || !this.#listing.has(syncState.getDocumentId(segment) ?? "")),
    );
  }

  /** Skips excluded streams, because the surviving events of their segments would not be uploaded. */
  #listDocumentsToRetire(): string[] {
    const { syncState, log } = this.#connection;
    const isErased = (segment?: Segment) =>
      segment?.retired && segment.files.size === 0 && this.#streams.includes(segment.stream);
    return [...this.#listing.values()]
      .filter(
        ({ doc, retired }) => !retired && isErased(log.catalog.getSegment(syncState.get(doc)?.segment ?? "")),
      )
      .map(({ doc }) => doc);
  }

  /** Derives the document ID of each segment with unsent data from the segment's key. */
  async #bindSegments(): Promise<void> {
    const { log, key: account, syncState } = this.#connection;
    for (const segment of this.#listSegmentsToSend()) {
      const key = (await log.createReplica()).getSegmentKey(segment);
      if (key) syncState.bindSegment(deriveDocumentId(account, segment.id, key), segment.id);
    }
  }

  async #pull(): Promise<void> {
    const { syncState, log } = this.#connection;
    const staleDocuments = [...this.#listing.values()].flatMap(({ doc, head, retired }) => {
      const documentState = syncState.get(doc);
      const segment =
        documentState && !documentState.displaced ? log.catalog.getSegment(documentState.segment) : undefined;
      const needsRepair =
        documentState &&
        !documentState.displaced &&
        !segment?.retired &&
        (Boolean(segment?.damaged.size) || countSegmentEntries(segment) < documentState.entries);
      return retired || (documentState?.at === head && !needsRepair)
        ? []
        : [{ doc, track: documentState, segment, needsRepair }];
    });
    syncState.needsPurgeCheck ||= staleDocuments.length > 0;
    for (const [index, { doc, track: documentState, segment, needsRepair }] of staleDocuments.entries()) {
      const transfer = new SegmentTransfer(this.#connection, doc, this.stats);
      const existsLocally = segment && !segment.retired && segment.files.size + segment.damaged.size > 0;
      if (!documentState || !existsLocally) {
        if (documentState && needsRepair)
          Object.assign(documentState, { at: undefined, entries: 0, commits: undefined });
        if (!(await transfer.pull(documentState?.at)) && documentState?.at) await transfer.pull(undefined);
      } else if (needsRepair || !documentState.at || !(await transfer.pull(documentState.at))) {
        // Read-only, because a purge that is not pulled yet may target the events that would be sent.
        await transfer.compare(segment, documentState, { shouldUpload: false, purging: false });
      }
      this.#onProgress?.({ step: "Receiving segments", done: index + 1, total: staleDocuments.length });
    }
  }

  /** Returns false if events moved to a new segment, which the next round uploads. */
  async #push(purging: boolean): Promise<boolean> {
    const { syncState, log, views } = this.#connection;
    const segments = this.#listSegmentsToSend();
    let isDone = true;
    for (const [index, segment] of segments.entries()) {
      const doc = syncState.getDocumentId(segment);
      const replica = await log.createReplica();
      if (!doc || !replica.getSegmentKey(segment)) {
        if (!segment.retired) this.#keylessSegments.add(segment.id);
        continue;
      }
      const remoteDocument = this.#listing.get(doc);
      const documentState = syncState.ensureDocumentState(doc, segment.id);
      const commits = segment.device === log.account?.device ? [] : undefined;
      if (!remoteDocument) Object.assign(documentState, { at: undefined, files: [], entries: 0, commits });
      if (remoteDocument?.retired) await retireSegment(segment, log, views);
      if (segment.retired) isDone = false;
      else
        await new SegmentTransfer(this.#connection, doc, this.stats).send(
          segment,
          documentState,
          Boolean(remoteDocument),
          purging,
        );
      this.#onProgress?.({ step: "Sending segments", done: index + 1, total: segments.length });
    }
    return isDone;
  }
}
