import { type FeatureStatus, type WorklogEvents, worklogEvents } from "../../schemas/worklog.ts";
import { joinConditions } from "../conditions.ts";
import type { Db, Parameter } from "../projection.ts";
import { StateMachine } from "../state-machine.ts";
import { applyFeatureEvent, type Feature, UNFINISHED_STATUSES } from "./feature.ts";
import { FeatureTexts } from "./feature-texts.ts";

/** Time bounds are inclusive. */
interface FeatureFilter {
  projects?: string[] | undefined;
  status?: FeatureStatus | undefined;
  type?: string | undefined;
  size?: string | undefined;
  updatedFrom?: number | undefined;
  startedBy?: number | undefined;
  /** Unfinished features always match. */
  endedFrom?: number | undefined;
}

export const getLastPathSegment = (name: string): string | undefined => /[^/\\]+$/.exec(name)?.[0];

/** A project identified only by its first commit is named after the directory in which the feature was started. */
const getShortName = ({ project, repo = "" }: Feature) =>
  getLastPathSegment(project.startsWith("commit:") ? repo : project);

const buildConditions = (filter: FeatureFilter) =>
  joinConditions(
    ["project IN (SELECT value FROM json_each(?))", filter.projects && JSON.stringify(filter.projects)],
    ["status = ?", filter.status],
    ["type = ?", filter.type],
    ["size = ?", filter.size],
    ["updated_at >= ?", filter.updatedFrom],
    ["created_at <= ?", filter.startedBy],
    ["(ended_at IS NULL OR ended_at >= ?)", filter.endedFrom],
  );

export class Worklog {
  readonly #db: Db;
  readonly stateMachine: StateMachine<WorklogEvents, Feature>;
  readonly texts: FeatureTexts;
  /** Caches parsed states, because successive reports read the same thousands of features. */
  readonly #featureCache = new Map<string, Feature>();

  constructor(db: Db) {
    this.#db = db;
    this.texts = new FeatureTexts(db);
    this.stateMachine = new StateMachine(db, {
      events: worklogEvents,
      applyEvent: applyFeatureEvent,
      updateTables: (id, feature) => this.#updateTables(id, feature),
    });
  }

  /** Last updated first. */
  listFeatures(filter: FeatureFilter, limit = -1, offset = 0): readonly Readonly<Feature>[] {
    const [where, ...values] = buildConditions(filter);
    return this.#selectFeatures(`features_by_update WHERE ${where}`, values, limit, offset);
  }

  countFeatures(filter: FeatureFilter): number {
    const [where, ...values] = buildConditions(filter);
    return this.#db.getValue<number>(`SELECT count(*) FROM features WHERE ${where}`, ...values) ?? 0;
  }

  /** Last updated first. */
  listUnfinished(): Feature[] {
    return this.#selectFeatures("unfinished WHERE ended_at IS NULL", [], -1, 0);
  }

  findProjectsByShortName(shortName: string): string[] {
    return this.#db.getColumn<string>(
      "SELECT DISTINCT project FROM features WHERE short_name = ?",
      shortName,
    );
  }

  hasProjectKnownByCommit(): boolean {
    return this.#db.getValue("SELECT 1 FROM features WHERE project GLOB 'commit:*'") === 1;
  }

  #selectFeatures(source: string, values: Parameter[], limit: number, offset: number): Feature[] {
    // One JSON string, because fetching rows is slower than parsing.
    const sql = `SELECT json_group_array(id) FROM
      (SELECT id FROM features INDEXED BY ${source} ORDER BY updated_at DESC, id LIMIT ? OFFSET ?)`;
    const ids: string[] = JSON.parse(this.#db.getValue<string>(sql, ...values, limit, offset) ?? "[]");
    return ids.flatMap((id) => {
      const feature = this.#featureCache.get(id) ?? this.stateMachine.getState(id);
      if (feature) this.#featureCache.set(id, feature);
      return feature ?? [];
    });
  }

  #updateTables(id: string, feature: Feature | undefined): void {
    this.#featureCache.delete(id);
    this.#db.run("DELETE FROM features WHERE id = ?", id);
    this.texts.updateFeature(id, feature);
    if (!feature) return;
    const { project, status, type, size, created_at, updated_at, since } = feature;
    this.#db.run(
      "INSERT INTO features VALUES (?,?,?,?,?,?,?,?,?)",
      ...[id, project, getShortName(feature), status, type, size],
      ...[created_at, updated_at, UNFINISHED_STATUSES.includes(status) ? null : since],
    );
  }
}
