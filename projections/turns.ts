/** Conversation memory. Stores every turn and summary; each strategy selects from them at query time. */
import { turnEvents } from "../schemas/turns.ts";
import { createDispatcher, type Db, type Projection } from "./projection.ts";

export interface Turn {
  stamp: number;
  user: string;
  assistant: string;
}

export class Turns {
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
  }

  /** Returns the summary that covers the most turns of `conversation`. */
  getSummary(conversation: string): { summary: string; through: number } {
    const sql =
      "SELECT summary, through FROM summaries WHERE conversation = ? ORDER BY through DESC, stamp DESC, id DESC LIMIT 1";
    return this.#db.get(sql, conversation) ?? { summary: "", through: 0 };
  }

  /** The stamp up to which turns were cleared. */
  getClearedStamp(conversation: string): number {
    return (
      this.#db.getValue<number | null>(
        "SELECT max(through) FROM summaries WHERE conversation = ? AND summary = ''",
        conversation,
      ) ?? 0
    );
  }

  iterateTurns(conversation: string, stamp: number, order: "ASC" | "DESC"): Iterable<Turn> {
    return this.#db.iterate(
      `SELECT stamp, user, assistant FROM turns WHERE conversation = ? AND stamp > ? ORDER BY stamp ${order}, id ${order}`,
      conversation,
      stamp,
    );
  }

  countTurns(conversation: string, stamp: number): number {
    return (
      this.#db.getValue<number>(
        "SELECT count(*) FROM turns WHERE conversation = ? AND stamp > ?",
        conversation,
        stamp,
      ) ?? 0
    );
  }
}

export const turnsView: Projection<Turns> = {
  name: "turns",
  version: 2,
  events: turnEvents,
  streams: ["device"],
  tables: `
    CREATE TABLE turns (conversation TEXT, stamp INTEGER, id TEXT, user TEXT, assistant TEXT);
    CREATE INDEX turns_in_order ON turns (conversation, stamp, id);
    CREATE TABLE summaries (conversation TEXT, through INTEGER, stamp INTEGER, id TEXT, summary TEXT);
    CREATE INDEX summaries_in_order ON summaries (conversation, through, stamp, id);
    CREATE INDEX clearings ON summaries (conversation, through) WHERE summary = '';
  `,
  sqlViews: [],
  open: (db) => ({
    reader: new Turns(db),
    apply: createDispatcher(turnEvents, {
      "turn.added": ({ conversation, user, assistant }, { stamp, id }) =>
        db.run("INSERT INTO turns VALUES (?,?,?,?,?)", conversation, stamp, id, user, assistant),
      "turn.summarized": ({ conversation, through, summary }, { stamp, id }) =>
        db.run("INSERT INTO summaries VALUES (?,?,?,?,?)", conversation, through, stamp, id, summary),
      // Stored as an empty summary, which also supersedes the earlier summaries.
      "turn.cleared": ({ conversation, through }, { stamp, id }) =>
        db.run("INSERT INTO summaries VALUES (?,?,?,?,'')", conversation, through, stamp, id),
    }),
    erase(events) {
      const eventIds = JSON.stringify(events.map(({ event }) => event));
      for (const table of ["turns", "summaries"])
        db.run(`DELETE FROM ${table} WHERE id IN (SELECT value FROM json_each(?))`, eventIds);
    },
    *iterateContents(stream) {
      for (const table of stream === "device" ? ["turns", "summaries"] : [])
        yield* db.iterate(`SELECT * FROM ${table} ORDER BY id`);
    },
  }),
};
