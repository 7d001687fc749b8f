/** Project aliases, and the account's sync exclusions. */
import type { StoredEvent } from "../../schemas/event.ts";
import { LOCAL_PROJECTS, PROJECTS, projectEvents } from "../../schemas/projects.ts";
import { createDispatcher, type Db, type Projection } from "../projection.ts";
import { type Alias, AliasGraph } from "./aliases.ts";

export { AliasGraph };

export interface ExclusionState {
  isExcluded: boolean;
  relatedDigests: string[];
  stamp: number;
}

export interface ProjectState {
  aliases: AliasGraph;
  /** The latest decision for each digest. */
  exclusions: Map<string, ExclusionState>;
}

const EVENT_ORDER = "ORDER BY stamp, device, event";

function readState(db: Db): ProjectState {
  const aliases = db.all<Alias>(`SELECT source AS "from", target AS "into" FROM aliases ${EVENT_ORDER}`);
  const decisions = db.all<{ digest: string; related: string | null; stamp: number }>(
    `SELECT digest, related, stamp FROM exclusions ${EVENT_ORDER}`,
  );
  return {
    aliases: new AliasGraph(aliases),
    exclusions: new Map(
      decisions.map(({ digest, related, stamp }) => [
        digest,
        { isExcluded: related !== null, relatedDigests: JSON.parse(related ?? "[]"), stamp },
      ]),
    ),
  };
}

function applyEvent(db: Db, event: StoredEvent, stream: string): void {
  const insertRow = (table: string, ...values: (string | null)[]): number =>
    db.run(
      `INSERT INTO ${table} VALUES (?,?,?,?,?,?)`,
      event.id,
      event.stamp,
      event.device,
      stream,
      ...values,
    );
  createDispatcher(projectEvents, {
    "project.merged": ({ from, into }) => insertRow("aliases", from, into),
    "project.excluded": (data) => insertRow("exclusions", data.digest, JSON.stringify(data.related_digests)),
    "project.included": ({ digest }) => insertRow("exclusions", digest, null),
  })(event);
}

const EVENT_COLUMNS = "event TEXT PRIMARY KEY, stamp INTEGER, device TEXT, stream TEXT";

export const projectsView: Projection<{ readState(): ProjectState }> = {
  name: "projects",
  version: 1,
  events: projectEvents,
  streams: [PROJECTS, LOCAL_PROJECTS],
  tables: `
    CREATE TABLE aliases (${EVENT_COLUMNS}, source TEXT, target TEXT) WITHOUT ROWID;
    -- related is a JSON array of digests for an exclusion, and NULL for an inclusion.
    CREATE TABLE exclusions (${EVENT_COLUMNS}, digest TEXT, related TEXT) WITHOUT ROWID;
  `,
  sqlViews: [],
  open: (db) => ({
    reader: { readState: () => readState(db) },
    apply: (event, stream) => applyEvent(db, event, stream),
    *iterateContents(stream) {
      yield* db.iterate(`SELECT * FROM aliases WHERE stream = ? ${EVENT_ORDER}`, stream);
      yield* db.iterate(`SELECT * FROM exclusions WHERE stream = ? ${EVENT_ORDER}`, stream);
    },
  }),
};
