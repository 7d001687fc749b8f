import { hash } from "node:crypto";
import type { DocumentSyncState, SyncAccount } from "../../../schemas/sync.ts";
import { syncFiles } from "../../core/sync-scope/index.ts";
import {
  countSegmentEntries,
  DAMAGED_SUFFIX,
  type Log,
  listDataFiles,
  type Segment,
} from "../../storage/log/index.ts";

/**
 * Caches what the remote is known to store. It records only confirmed writes, so if it is lost or
 * overwritten by another process, the only cost is a new comparison.
 */
export class SyncState {
  readonly #log: Log;
  /** True if pulled events still need a purge check. Saved with the positions, which prevent a second pull. */
  needsPurgeCheck: boolean;
  readonly #owner: string;
  readonly #documentStates: Map<string, DocumentSyncState>;
  readonly #documentIdBySegment = new Map<string, string>();
  #savedJson: string;

  constructor(log: Log, { key, location }: SyncAccount) {
    this.#log = log;
    this.#owner = hash("sha256", JSON.stringify([key, location, log.account?.device]), "hex");
    const stored = syncFiles.state(log.home).read();
    this.#documentStates = new Map(stored?.owner === this.#owner ? Object.entries(stored.tracks) : []);
    this.needsPurgeCheck = stored?.unchecked ?? false;
    this.#savedJson = this.#serializeState();
    for (const [doc, { segment, displaced }] of this.#documentStates)
      if (!displaced) this.#documentIdBySegment.set(segment, doc);
  }

  get(doc: string): DocumentSyncState | undefined {
    return this.#documentStates.get(doc);
  }

  getDocumentId(segment: Segment): string | undefined {
    return this.#documentIdBySegment.get(segment.id);
  }

  ensureDocumentState(doc: string, segment: string): DocumentSyncState {
    const documentState = this.#documentStates.get(doc) ?? { segment, files: [], entries: 0 };
    this.#documentStates.set(doc, documentState);
    return documentState;
  }

  /** Maps the local `segment` to `doc`, and marks any other document mapped to it as displaced. */
  bindSegment(doc: string, segment: string): DocumentSyncState {
    const other = this.#documentStates.get(this.#documentIdBySegment.get(segment) ?? "");
    if (other && other !== this.#documentStates.get(doc))
      Object.assign(other, { displaced: true, at: undefined });
    this.#documentIdBySegment.set(segment, doc);
    return Object.assign(this.ensureDocumentState(doc, segment), { displaced: undefined });
  }

  /** Whether `segment` has files that are not confirmed on the remote. */
  hasUnsent(segment: Segment): boolean {
    const documentState = this.#documentStates.get(this.getDocumentId(segment) ?? "");
    // Another device's segment gains entries only from the remote, regardless of local packing.
    if (
      documentState &&
      segment.device !== this.#log.account?.device &&
      countSegmentEntries(segment) <= documentState.entries
    )
      return false;
    const stored = new Set(documentState?.files);
    return listDataFiles(segment).some(({ name }) => !stored.has(name));
  }

  countUnsentEntries(segment: Segment): number {
    const stored = this.#documentStates.get(this.getDocumentId(segment) ?? "")?.entries ?? 0;
    return this.hasUnsent(segment) ? Math.max(0, countSegmentEntries(segment) - stored) : 0;
  }

  save(): void {
    for (const documentState of this.#documentStates.values()) {
      const segment = this.#log.catalog.getSegment(documentState.segment);
      const isKept = (name: string) =>
        segment?.files.has(name) || segment?.damaged.has(`${name}${DAMAGED_SUFFIX}`);
      documentState.files = documentState.files.filter(isKept);
      if (documentState.commits && !this.#mayBeRepacked(segment)) documentState.commits = undefined;
    }
    const state = this.#serializeState();
    if (state !== this.#savedJson)
      syncFiles.state(this.#log.home).write({
        owner: this.#owner,
        tracks: Object.fromEntries(this.#documentStates),
        unchecked: this.needsPurgeCheck,
      });
    this.#savedJson = state;
  }

  /** False once `segment` has a successor, consists of one file and is fully uploaded. */
  #mayBeRepacked(segment: Segment | undefined): boolean {
    if (!segment || segment.retired) return false;
    const isSuccessor = ({ stream, device, number }: Segment) =>
      stream === segment.stream && device === segment.device && number > segment.number;
    return (
      listDataFiles(segment).length > 1 ||
      this.hasUnsent(segment) ||
      ![...this.#log.catalog.listSegments()].some(isSuccessor)
    );
  }

  #serializeState(): string {
    return JSON.stringify([this.needsPurgeCheck, ...this.#documentStates]);
  }
}
