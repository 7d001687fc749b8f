import path from "node:path";
import type { Projection } from "../../../projections/projection.ts";
import { compareEvents, type LogPosition, type StoredEvent } from "../../../schemas/event.ts";
import { listDirectory, removePath } from "../../platform/filesystem/index.ts";
import type { Log } from "../log/index.ts";
import {
  getSnapshotDirectory,
  listCompatibleSnapshots,
  openSnapshot,
  type Snapshot,
  SnapshotDraft,
} from "./snapshot.ts";
import { loadSqlite } from "./sqlite.ts";
import { getLogPosition, View } from "./view.ts";

/** The approximate cost of retracting a segment's events, relative to applying them. */
const RETRACT_COST = 1.5;

/** Opens views lazily, and keeps them caught up with the log. */
export class Views {
  readonly #log: Log;
  readonly #currentViews = new Map<Projection, View>();
  readonly #historicalViews = new Map<Projection, { key: string; view: View }>();
  /** Invalid snapshot files, tracked because a read-only home cannot delete them. */
  readonly #rejectedSnapshots = new Set<string>();
  /** Replaced views, which a call in progress may still be reading. */
  readonly #replacedViews: View[] = [];
  #activeCallCount = 0;
  #recoveryCount = 0;

  constructor(log: Log) {
    this.#log = log;
  }

  async open<Reader>(projection: Projection<Reader>, asOf?: LogPosition): Promise<View<Reader>> {
    const view = await this.retryOnCorruptSnapshot(async () => {
      const currentView =
        (this.#currentViews.get(projection) as View<Reader> | undefined) ??
        (await this.#loadView(projection));
      await this.#catchUp([currentView]);
      return currentView;
    });
    return asOf ? this.#openHistoricalView(view, asOf) : view;
  }

  /** Opens several views, and decodes each unread segment once for all of them. */
  openAll(projections: readonly Projection[]): Promise<View[]> {
    return this.retryOnCorruptSnapshot(async () => {
      const views: View[] = [];
      for (const projection of projections) views.push(await this.#loadView(projection));
      await this.#catchUp(views);
      return views;
    });
  }

  /** Returns the open views of the current state. */
  listOpenViews(): View[] {
    return [...this.#currentViews.values()];
  }

  /**
   * Snapshot pages are verified lazily, so corruption can surface at any point of `callback`.
   * It then runs again on a rebuilt view, unless `canRetry` returns false.
   */
  async retryOnCorruptSnapshot<T>(callback: () => Promise<T>, canRetry = (): boolean => true): Promise<T> {
    for (;;) {
      const recoveryCount = this.#recoveryCount;
      this.#activeCallCount++;
      try {
        return await callback();
      } catch (error) {
        const historicalViews = [...this.#historicalViews.values()].map(({ view }) => view);
        const brokenViews = [...this.listOpenViews(), ...historicalViews].filter((view) => view.isBroken);
        const corruptSnapshots = brokenViews.flatMap(({ source }) =>
          source.from?.pages.damaged ? source.from.snapshot : [],
        );
        for (const view of brokenViews) this.#evictView(view);
        for (const snapshot of corruptSnapshots) this.#rejectSnapshot(snapshot);
        if (corruptSnapshots.length > 0) this.#recoveryCount++;
        // A concurrent call may have detected the corruption first and closed the view that this call uses.
        if (this.#recoveryCount === recoveryCount || !canRetry()) throw error;
      } finally {
        if (--this.#activeCallCount === 0) this.#closeReplacedViews();
      }
    }
  }

  /** Builds a view from the log without a snapshot. The caller must close it. */
  async replay<Reader>(projection: Projection<Reader>): Promise<View<Reader>> {
    const view = new View(projection, this.#log, await loadSqlite());
    await this.#populateViews([view]);
    return view;
  }

  async replayAll(projections: readonly Projection[], onSegment?: () => void): Promise<View[]> {
    const engine = await loadSqlite();
    const views = projections.map((projection) => new View(projection, this.#log, engine));
    await this.#populateViews(views, onSegment);
    return views;
  }

  /** Replaces the views with ones built from the log without snapshots. */
  async rebuild(projections: readonly Projection[], onSegment?: () => void): Promise<void> {
    this.#log.lossDetector.checkEntryCounts(true);
    for (const view of await this.replayAll(projections, onSegment)) {
      this.#deferClose(this.#currentViews.get(view.projection));
      this.#currentViews.set(view.projection, view);
    }
  }

  /** Makes the next read load the view from the newest snapshot. */
  reopen(projection: Projection): void {
    this.#deferClose(this.#currentViews.get(projection));
    this.#currentViews.delete(projection);
  }

  /** Returns the snapshot that a new process would open. */
  findNewestSnapshot(projection: Projection): Snapshot | undefined {
    return listCompatibleSnapshots(this.#log.home, projection).find(
      ({ file }) => !this.#rejectedSnapshots.has(file),
    );
  }

  /** Writes a snapshot. If `erase` is true, deletes every other copy of the view, including those of other releases. */
  async saveSnapshot(projection: Projection, erase = false): Promise<void> {
    for (let isErasing = erase, isPublished = false; !isPublished;) {
      isPublished = await this.retryOnCorruptSnapshot(async () => {
        using draft = new SnapshotDraft(this.#log.home, projection);
        const view = await this.open(projection);
        isErasing ||= view.db.needsVacuum;
        if (isErasing) view.db.requestScrub();
        const cleanupScope = isErasing ? "drafts" : "nothing";
        return draft.publish(view.exportImage(), view.appliedCounts, erase ? "every copy" : cleanupScope);
      });
    }
  }

  /** Writes new snapshots of `projections`, and deletes every other file in the snapshot directory. */
  async replaceAllSnapshots(projections: Projection[]): Promise<void> {
    await this.openAll(projections);
    for (const projection of projections) await this.saveSnapshot(projection, true);
    const directory = getSnapshotDirectory(this.#log.home);
    for (const name of listDirectory(directory)) {
      if (!projections.some((projection) => name.startsWith(`${projection.name}.`)))
        removePath(path.join(directory, name));
    }
  }

  close(): void {
    for (const view of this.listOpenViews()) this.#evictView(view);
    this.#closeReplacedViews();
  }

  /** Applies to `views` every event that was acknowledged before this call. */
  #catchUp(views: readonly View[], onSegment?: () => void): Promise<void> {
    this.#log.catalog.refresh();
    return View.catchUp(this.#log, views, onSegment);
  }

  async #populateViews(views: readonly View[], onSegment?: () => void): Promise<void> {
    try {
      await this.#catchUp(views, onSegment);
    } catch (error) {
      for (const view of views) view.close();
      throw error;
    }
  }

  async #loadView<Reader>(projection: Projection<Reader>): Promise<View<Reader>> {
    const engine = await loadSqlite();
    let view = this.#currentViews.get(projection) as View<Reader> | undefined;
    while (!view) {
      const snapshot = this.#log.account && this.findNewestSnapshot(projection);
      view = snapshot
        ? this.#restoreSnapshot(projection, snapshot, engine)
        : new View(projection, this.#log, engine);
      if (snapshot && !view) this.#rejectSnapshot(snapshot);
      if (!snapshot || !view) this.#log.lossDetector.checkEntryCounts(Boolean(snapshot));
    }
    this.#log.lossDetector.checkRecentCommits();
    this.#currentViews.set(projection, view);
    return view;
  }

  #restoreSnapshot<Reader>(
    projection: Projection<Reader>,
    snapshot: Snapshot,
    engine: Awaited<ReturnType<typeof loadSqlite>>,
  ): View<Reader> | undefined {
    // Refreshed after the snapshot was selected, so that the catalog has every segment that it references.
    this.#log.catalog.refresh();
    const pages = openSnapshot(snapshot.file);
    if (!pages) return undefined;
    let view: View<Reader>;
    try {
      view = new View(projection, this.#log, engine, { from: { snapshot, pages } });
    } catch {
      pages.close();
      return undefined;
    }
    // A segment's first chunk can be on disk before it is journaled.
    if (!view.matchesLog()) this.#log.catalog.rescan();
    if (view.matchesLog()) return view;
    view.close();
    return undefined;
  }

  async #openHistoricalView<Reader>(currentView: View<Reader>, position: LogPosition): Promise<View<Reader>> {
    const { projection } = currentView;
    const hiddenIds = new Set(projection.forgetting?.listHiddenIds(currentView.reader));
    const key = JSON.stringify([position, currentView.appliedCounts.purges, ...hiddenIds]);
    const cachedEntry = this.#historicalViews.get(projection);
    if (cachedEntry?.key === key && !cachedEntry.view.isBroken) {
      await this.#catchUp([cachedEntry.view]);
      return cachedEntry.view as View<Reader>;
    }
    const includesEvent = (event: StoredEvent) =>
      compareEvents(getLogPosition(event, projection), position) <= 0 &&
      !hiddenIds.has(projection.forgetting?.getContentId(event) ?? "");
    const { earlier, later } = currentView.partitionSegments(position.stamp);
    const isRecent = currentView.fold.retract && later.length * RETRACT_COST < earlier.length;
    let view = isRecent ? await this.#createRewoundView(projection, position) : undefined;
    if (view) view.source.includesEvent = includesEvent;
    else {
      view = new View(projection, this.#log, await loadSqlite(), { includesEvent });
      view.skipLaterSegments(currentView, position.stamp);
      await this.#populateViews([view]);
    }
    this.#deferClose(this.#historicalViews.get(projection)?.view);
    this.#historicalViews.set(projection, { key, view });
    return view;
  }

  /** Returns a copy of the current view with the events after `position` retracted, or undefined if that fails. */
  async #createRewoundView<Reader>(
    projection: Projection<Reader>,
    position: LogPosition,
  ): Promise<View<Reader> | undefined> {
    const engine = await loadSqlite();
    const snapshot = this.findNewestSnapshot(projection);
    const view = snapshot && this.#restoreSnapshot(projection, snapshot, engine);
    try {
      if (await view?.rewind(position)) return view;
    } catch {
      // The caller falls back to a replay, which needs no snapshot and rethrows any unrelated error.
    }
    view?.close();
    return undefined;
  }

  #deferClose(view: View | undefined): void {
    if (view) this.#replacedViews.push(view);
  }

  #closeReplacedViews(): void {
    for (const view of this.#replacedViews.splice(0)) view.close();
  }

  #rejectSnapshot(snapshot: Snapshot): void {
    this.#rejectedSnapshots.add(snapshot.file);
    try {
      removePath(snapshot.file);
    } catch {
      // A read-only home keeps the file, and each process rejects it again.
    }
  }

  #evictView({ projection }: View): void {
    this.#historicalViews.get(projection)?.view.close();
    this.#historicalViews.delete(projection);
    this.#currentViews.get(projection)?.close();
    this.#currentViews.delete(projection);
  }
}
