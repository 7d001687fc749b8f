import { LOCAL_WORKLOG } from "../../schemas/sync.ts";
import { WORKLOG, worklogEvents } from "../../schemas/worklog.ts";
import { buildJsonColumns, buildTimeColumn } from "../json-columns.ts";
import type { Projection } from "../projection.ts";
import { STATE_MACHINE_TABLES } from "../state-machine.ts";
import { FEATURE_TEXT_TABLES } from "./feature-texts.ts";
import { Worklog } from "./reader.ts";

export {
  applyFeatureEvent,
  type Binding,
  computeFeatureMetrics,
  type Feature,
  type FeatureEntry,
  listAllowedTransitions,
  type TransitionType,
  UNFINISHED_STATUSES,
} from "./feature.ts";
export { getLastPathSegment, type Worklog } from "./reader.ts";

const TABLES = `${STATE_MACHINE_TABLES}${FEATURE_TEXT_TABLES}
  CREATE TABLE features (
    id TEXT PRIMARY KEY, project TEXT, short_name TEXT, status TEXT, type TEXT, size TEXT,
    created_at INTEGER, updated_at INTEGER, ended_at INTEGER
  ) WITHOUT ROWID;
  CREATE INDEX features_by_update ON features (updated_at DESC, id, project, status, type, size, created_at, ended_at);
  CREATE INDEX features_by_project ON features (project);
  CREATE INDEX features_by_short_name ON features (short_name, project);
  CREATE INDEX unfinished ON features (updated_at DESC, id) WHERE ended_at IS NULL;
`;

export const worklogView: Projection<Worklog> = {
  name: "worklog",
  version: 4,
  events: worklogEvents,
  streams: [WORKLOG, LOCAL_WORKLOG],
  tables: TABLES,
  sqlViews: [
    {
      name: "features",
      description: "The features of the worklog. For a shipped feature, status_since is when it shipped.",
      select: `SELECT entity AS id, ${buildJsonColumns("state", "project title type size budget_seconds status reopened")},
        ${buildTimeColumn("state", "created_at")}, ${buildTimeColumn("state", "updated_at")}, ${buildTimeColumn("state", "since", "status_since")}
        FROM worklog_view.states WHERE state IS NOT NULL`,
    },
    {
      name: "feature_sessions",
      description: "The sessions that worked on each feature.",
      select: `SELECT entity AS feature_id, value ->> 'session' AS session_id, ${buildJsonColumns("value", "source model repo branch")},
        ${buildTimeColumn("value", "at", "bound_at")} FROM worklog_view.states, json_each(state, '$.sessions')`,
    },
  ],
  open(db) {
    const reader = new Worklog(db);
    return { ...reader.stateMachine.createFold(reader, WORKLOG), flush: () => reader.texts.flush() };
  },
};
