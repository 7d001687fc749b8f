import { parseEventData, type StoredEvent, stampToMillis } from "../../schemas/event.ts";
import {
  FARM,
  type FarmStateEvents,
  farmEvents,
  farmStateEvents,
  type PublicFarm,
  type SessionCropData,
} from "../../schemas/farm.ts";
import { buildIsoTimeSql } from "../notes/index.ts";
import type { Db, Projection } from "../projection.ts";
import { STATE_MACHINE_TABLES, StateMachine } from "../state-machine.ts";
import { getLevel } from "./rules.ts";
import { applyFarmEvent, createFarmState, type FarmState, getDeduplicationKey } from "./state.ts";

export { deriveGenome } from "./genome.ts";
export * from "./rules.ts";
export { type FarmEntry, type FarmState, getDeduplicationKey, type Planting } from "./state.ts";

export type SessionCrop = Omit<SessionCropData, "model_family"> & {
  model_family: string | null;
  updated_at: number;
  revealed_at: number | null;
};

const TABLES = `${STATE_MACHINE_TABLES}
  CREATE TABLE session_crops (
    id TEXT PRIMARY KEY, source TEXT, model_family TEXT, minutes INTEGER, input_tokens INTEGER, output_tokens INTEGER,
    tools INTEGER, updated_at INTEGER, revealed_at INTEGER
  ) WITHOUT ROWID;
  CREATE INDEX newest_crops ON session_crops (updated_at);
`;

/** Session counts are monotonic, so reports merge in any order: the maximum of each count, and the earliest reveal. */
const buildMergeAssignments = (aggregate: string, columns: string) =>
  columns
    .split(" ")
    .map((name) => `${name} = coalesce(${aggregate}(${name}, excluded.${name}), ${name}, excluded.${name})`);
const UPSERT_SESSION_CROP = `INSERT INTO session_crops VALUES (?,?,?,?,?,?,?,?,?) ON CONFLICT DO UPDATE SET
  ${[...buildMergeAssignments("max", "minutes input_tokens output_tokens tools updated_at"), ...buildMergeAssignments("min", "source model_family revealed_at")].join(", ")}`;

const MAX_PUBLIC_CROPS = 12;

export class Farm {
  readonly #db: Db;
  readonly stateMachine: StateMachine<FarmStateEvents, FarmState>;

  constructor(db: Db) {
    this.#db = db;
    this.stateMachine = new StateMachine(db, {
      events: farmStateEvents,
      entity: FARM,
      getDeduplicationKey,
      applyEvent: applyFarmEvent,
    });
  }

  getState(): FarmState {
    return this.stateMachine.getState(FARM) ?? createFarmState();
  }

  getLastStamp(): number | undefined {
    return this.stateMachine.getLastStamp(FARM);
  }

  /** Newest first. Excludes duplicate `session.revealed` events, which are not player actions. */
  listVoidActions(limit: number): { id: string; type: string; stamp: number; reason: string }[] {
    return this.#db.all(
      `SELECT id, type, stamp, void AS reason FROM entries INDEXED BY void_entries
        WHERE void IS NOT NULL AND type != 'session.revealed' ORDER BY stamp DESC, id LIMIT ?`,
      limit,
    );
  }

  getSessionCrop(id: string): SessionCrop | undefined {
    return this.#db.get<SessionCrop>("SELECT * FROM session_crops WHERE id = ?", id);
  }

  /** Most recently updated first. */
  listSessionCrops(limit: number, scope: "all" | "revealed" = "all"): SessionCrop[] {
    const condition = scope === "all" ? "1" : "revealed_at IS NOT NULL";
    return this.#db.all<SessionCrop>(
      `SELECT * FROM session_crops WHERE ${condition} ORDER BY updated_at DESC, id DESC LIMIT ?`,
      limit,
    );
  }

  /** Returns undefined unless `is_open` is true. */
  getPublicFarm(): PublicFarm | undefined {
    const { is_open, xp, plots } = this.getState();
    if (!is_open) return undefined;
    const revealed = this.listSessionCrops(MAX_PUBLIC_CROPS, "revealed").map(({ id }) => id);
    return { level: getLevel(xp), plots: plots.filter((plot) => plot !== null), revealed };
  }
}

function upsertSessionCrop(db: Db, event: StoredEvent): void {
  if (event.type !== "session.grew" && event.type !== "session.revealed") return;
  const crop = parseEventData(farmEvents[event.type], event);
  if (!crop) return;
  const timestamp = stampToMillis(event.stamp);
  const counts = [crop.minutes, crop.input_tokens, crop.output_tokens, crop.tools];
  db.run(
    UPSERT_SESSION_CROP,
    crop.id,
    crop.source,
    crop.model_family,
    ...counts,
    timestamp,
    event.type === "session.revealed" ? timestamp : null,
  );
}

export const farmView: Projection<Farm> = {
  name: "farm",
  version: 1,
  events: farmEvents,
  streams: [FARM],
  tables: TABLES,
  sqlViews: [
    {
      name: "farm_actions",
      description: "Farm events. data is JSON, and void is the reason why an action had no effect.",
      select: `SELECT id, type, ${buildIsoTimeSql("stamp / 1000")} AS at, author, data, void FROM farm_view.entries`,
    },
  ],
  open(db) {
    const reader = new Farm(db);
    // Merging session reports is irreversible, so this fold has no `retract`.
    const { retract: _, ...fold } = reader.stateMachine.createFold(reader, FARM);
    return {
      ...fold,
      apply(event, stream) {
        upsertSessionCrop(db, event);
        fold.apply(event, stream);
      },
      *iterateContents(stream) {
        yield* fold.iterateContents(stream);
        if (stream === FARM) yield* db.iterate("SELECT * FROM session_crops ORDER BY id");
      },
    };
  },
};
