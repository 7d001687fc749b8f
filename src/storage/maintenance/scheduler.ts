import fs from "node:fs";
import { projections } from "../../../projections/index.ts";
import { startJob } from "../../platform/background-process.ts";
import { logError } from "../../platform/debug.ts";
import { PidFile } from "../../platform/filesystem/index.ts";
import type { Log } from "../log/index.ts";
import { listSnapshots, type View, type Views } from "../views/index.ts";

/** A snapshot is due after `DUE_EVENTS` events, or after one event and `DUE_AFTER_MS`. */
const DUE_EVENTS = 100;
const DUE_AFTER_MS = 10 * 60_000;
/** Above this event count both thresholds scale with the view, as the cost of a snapshot does. */
const LARGE_VIEW_EVENTS = 100_000;
/** The check is debounced by `DEBOUNCE_MS`, for at most `MAX_DELAY_MS`. */
const DEBOUNCE_MS = 1000;
const MAX_DELAY_MS = 10_000;
/** With this many unsaved events, an exiting process writes the snapshot so that the child need not replay them. */
const MIN_EVENTS_TO_SAVE_ON_EXIT = 5000;

/** Decides when a home needs maintenance, and starts the child process for it. */
export class MaintenanceScheduler {
  readonly #log: Log;
  readonly #views: Views;
  #timer: NodeJS.Timeout | undefined;
  #debounceStartTime = 0;
  readonly #observedErasureCounts = new WeakMap<View, number>();

  constructor(log: Log, views: Views) {
    this.#log = log;
    this.#views = views;
  }

  scheduleCheck(): void {
    if (this.#timer) {
      if (performance.now() - this.#debounceStartTime < MAX_DELAY_MS) this.#timer.refresh();
      return;
    }
    this.#debounceStartTime = performance.now();
    this.#timer = setTimeout(() => void this.#startMaintenanceIfDue(false), DEBOUNCE_MS).unref();
  }

  async close(): Promise<void> {
    if (this.#timer) await this.#startMaintenanceIfDue(true);
  }

  async #startMaintenanceIfDue(isExiting: boolean): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    try {
      if (!this.#log.account) return;
      fs.accessSync(this.#log.home, fs.constants.W_OK);
      const views = await Promise.all(
        this.#views.listOpenViews().map(({ projection }) => this.#views.open(projection)),
      );
      if (!views.some((view) => this.#isSnapshotDue(view)) && this.#log.listUnpackedSegments().length === 0)
        return;
      const pidFile = new PidFile(this.#log.home, "upkeep");
      if (pidFile.isProcessRunning()) return isExiting ? undefined : this.scheduleCheck();
      for (const view of views) {
        // The child process does not open role-filtered views.
        const isRoleViewDue = !projections.includes(view.projection) && this.#isSnapshotDue(view);
        if (isRoleViewDue || (isExiting && this.#countUnsavedEvents(view) >= MIN_EVENTS_TO_SAVE_ON_EXIT))
          await this.#views.saveSnapshot(view.projection);
        this.#observedErasureCounts.set(view, view.db.erasureCount);
      }
      startJob(pidFile, "#upkeep");
    } catch (error) {
      logError("Scheduling maintenance", error);
      // Maintenance is only an optimization, so calls still work in a read-only or full home.
    }
  }

  #countUnsavedEvents(view: View): number {
    return view.appliedCounts.events - (this.#views.findNewestSnapshot(view.projection)?.events ?? 0);
  }

  #isSnapshotDue(view: View): boolean {
    const hasErased =
      view.db.needsVacuum && view.db.erasureCount > (this.#observedErasureCounts.get(view) ?? 0);
    if (hasErased && listSnapshots(this.#log.home).length > 0) return true;
    const scale = Math.max(1, view.appliedCounts.events / LARGE_VIEW_EVENTS);
    const savedAt =
      this.#views.findNewestSnapshot(view.projection)?.savedAt ?? this.#log.account?.createdAt ?? 0;
    return (
      this.#countUnsavedEvents(view) >= (Date.now() - savedAt > DUE_AFTER_MS * scale ? 1 : DUE_EVENTS * scale)
    );
  }
}
