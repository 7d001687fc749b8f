import type { SqlView } from "../projection.ts";
import { SEARCH_TABLES } from "../search/index.ts";
import { GROUP_TABLES } from "./groups.ts";

export const TABLES = `${SEARCH_TABLES}${GROUP_TABLES}
  -- Every note that is not forgotten. It is current unless it is superseded or a duplicate.
  CREATE TABLE notes (
    doc INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, current INTEGER NOT NULL,
    created_at INTEGER NOT NULL, stamp INTEGER NOT NULL, digest INTEGER NOT NULL,
    topic TEXT NOT NULL, author TEXT, session_id TEXT, connector TEXT, project TEXT,
    branch TEXT, commit_sha TEXT, source TEXT, note TEXT NOT NULL,
    is_handover INTEGER NOT NULL, mergeable INTEGER NOT NULL, duplicate_of TEXT,
    kind TEXT NOT NULL, keywords TEXT, files TEXT, declared_file_count INTEGER NOT NULL
  );
  CREATE INDEX notes_by_time ON notes (current, created_at, stamp);
  CREATE INDEX notes_by_topic ON notes (topic, current, created_at, stamp);
  CREATE INDEX notes_by_project ON notes (project, current, created_at, stamp);
  CREATE INDEX notes_by_session ON notes (session_id, current, created_at, stamp) WHERE session_id IS NOT NULL;
  CREATE INDEX notes_by_author ON notes (author, current, created_at, stamp) WHERE author IS NOT NULL;
  CREATE INDEX notes_by_connector ON notes (connector, current, created_at, stamp) WHERE connector IS NOT NULL;
  CREATE INDEX notes_by_kind ON notes (kind, project, current, created_at, stamp) WHERE kind != 'fact';
  CREATE INDEX notes_with_files ON notes (project) WHERE files IS NOT NULL;
  CREATE INDEX notes_by_source ON notes (source) WHERE source IS NOT NULL;
  CREATE INDEX notes_by_digest ON notes (digest, current);
  CREATE INDEX mergeable_notes ON notes (digest) WHERE mergeable;
  CREATE INDEX notes_by_original ON notes (duplicate_of) WHERE duplicate_of IS NOT NULL;
  CREATE INDEX handovers_by_branch ON notes (project, branch, created_at, stamp) WHERE is_handover;

  -- The events that saved a note under an id. The first in the total order wins.
  CREATE TABLE claims (
    id TEXT, stamp INTEGER, device TEXT, event TEXT, PRIMARY KEY (id, stamp, device, event)
  ) WITHOUT ROWID;

  -- Flags on a note (forgotten, pinned) or a pair of notes (linked). The last event wins.
  CREATE TABLE marks (
    kind TEXT, id TEXT, other TEXT, value INTEGER NOT NULL,
    stamp INTEGER NOT NULL, device TEXT NOT NULL, event TEXT NOT NULL, PRIMARY KEY (kind, id, other)
  ) WITHOUT ROWID;
  CREATE INDEX marks_by_other ON marks (kind, other, value);
  -- Every event that set a flag or made a correction, so that it can be retracted.
  CREATE TABLE markings (
    kind TEXT, id TEXT, other TEXT, value INTEGER NOT NULL,
    stamp INTEGER, device TEXT, event TEXT, PRIMARY KEY (kind, id, other, stamp, device, event)
  ) WITHOUT ROWID;

  CREATE TABLE refs (source TEXT, target TEXT, PRIMARY KEY (source, target)) WITHOUT ROWID;
  CREATE INDEX refs_by_target ON refs (target);
  CREATE TABLE corrections (
    old TEXT, new TEXT, cyclic INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (old, new)
  ) WITHOUT ROWID;
  CREATE INDEX corrections_by_new ON corrections (new);
  CREATE TABLE purged (id TEXT PRIMARY KEY) WITHOUT ROWID;

  -- A note's own refs and later links, unless unlinked since. Either end may be forgotten.
  CREATE VIEW edges AS
    SELECT source, target FROM refs WHERE NOT EXISTS
      (SELECT 1 FROM marks WHERE kind = 'linked' AND id = source AND other = target)
    UNION ALL SELECT id, other FROM marks WHERE kind = 'linked' AND value;
`;

export const buildIsoTimeSql = (millis: string): string =>
  `strftime('%Y-%m-%dT%H:%M:%fZ', (${millis}) / 1000.0, 'unixepoch')`;

const NOTE_COLUMNS = `id, topic, note, author, session_id, ${buildIsoTimeSql("created_at")} AS created_at,
  connector, project, branch, commit_sha,
  EXISTS (SELECT 1 FROM notes_view.marks m WHERE kind = 'pinned' AND m.id = n.id AND value) AS pinned,
  n.kind, coalesce(keywords, '[]') AS keywords, coalesce(files, '[]') AS files`;

export const SQL_VIEWS: SqlView[] = [
  {
    name: "notes",
    description:
      "Current notes: neither forgotten nor superseded. project is '*' for a global note. keywords and files are JSON arrays.",
    select: `SELECT ${NOTE_COLUMNS} FROM notes_view.notes n WHERE +current`,
  },
  {
    name: "superseded_notes",
    description: "Notes that a correction replaced.",
    select: `SELECT ${NOTE_COLUMNS} FROM notes_view.notes n WHERE current = 0 AND duplicate_of IS NULL`,
  },
  {
    name: "links",
    description: "Edges between notes that are not forgotten. kind is 'ref' or 'supersedes'.",
    select: `WITH RECURSIVE versions (new, old) AS (
        SELECT new, old FROM notes_view.corrections
        UNION SELECT v.new, c.old FROM versions v JOIN notes_view.corrections c ON c.new = v.old
          WHERE v.old NOT IN (SELECT id FROM notes_view.notes))
      SELECT * FROM (
        SELECT source AS from_id, target AS to_id, 'ref' AS kind FROM notes_view.edges
        UNION ALL SELECT new, old, 'supersedes' FROM versions)
      WHERE from_id IN (SELECT id FROM notes_view.notes) AND to_id IN (SELECT id FROM notes_view.notes)`,
  },
  {
    name: "sessions",
    description: "One row for each session that has current notes.",
    select: `SELECT session_id, count(*) AS notes, min(author) AS author, min(project) AS project,
        ${buildIsoTimeSql("min(created_at)")} AS first_at, ${buildIsoTimeSql("max(created_at)")} AS last_at
      FROM notes_view.notes WHERE session_id IS NOT NULL AND +current GROUP BY session_id`,
  },
];
