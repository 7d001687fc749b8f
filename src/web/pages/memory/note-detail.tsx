import { useState } from "preact/hooks";
import type { Row } from "../../api.ts";
import { DefinitionList, Meta, Section } from "../../components/layout.tsx";
import { QueryResult } from "../../components/states.tsx";
import { Steps } from "../../components/steps.tsx";
import { formatCount, formatDateTime } from "../../format.ts";
import { useLoad, useQuery } from "../../query.ts";
import { buildHref, buildNoteHref } from "../../route.ts";
import { describeEvent } from "../timeline/event-kinds.ts";
import { NoteBadges } from "./note-badges.tsx";
import { fetchVersions } from "./versions.ts";

type Note = Row<"recall">;
type AsOf = { asOf: string | undefined };

const RELATIONS: Record<string, string> = {
  ref: "This note refers to it",
  backlink: "It refers to this note",
  before: "Saved just before",
  after: "Saved just after",
};

const Versions = ({ note, asOf }: { note: Note } & AsOf) => (
  <Section title="Versions">
    <QueryResult
      query={useLoad(JSON.stringify([note.supersedes, note.superseded_by]), (signal) =>
        fetchVersions(note, asOf, signal),
      )}
    >
      {(versions) => (
        <Steps
          steps={versions.map(({ id, superseded_by, created_at, author, note: text }) => {
            const state = superseded_by ? "Superseded" : "Current";
            return {
              id,
              at: created_at,
              author,
              tone: superseded_by ? "grey" : "green",
              title: id === note.id ? `${state}, shown above` : <a href={buildNoteHref(id)}>{state}</a>,
              text: id !== note.id && <span class="clamp">{text}</span>,
            };
          })}
        />
      )}
    </QueryResult>
  </Section>
);

const History = ({ id, asOf }: { id: string } & AsOf) => (
  <Section title="History">
    <QueryResult query={useQuery("log", { entity: id, as_of: asOf, limit: 20 })}>
      {({ data, meta }) => (
        <>
          <Steps steps={data.map((event) => ({ ...event, ...describeEvent(event) }))} />
          {meta.next_offset && <a href={buildHref({ entity: id }, "timeline")}>Earlier events</a>}
        </>
      )}
    </QueryResult>
  </Section>
);

function Related({ note }: { note: Note }) {
  const related = note.neighbours?.filter(({ relation }) => relation in RELATIONS) ?? [];
  if (related.length === 0) return null;
  return (
    <Section title="Related">
      <ul class="list">
        {related.map(({ id, relation, topic, note: text }) => (
          <li key={relation + id}>
            <a href={buildNoteHref(id)}>
              <span class="spread">
                <strong class="topic">{topic}</strong>
                <Meta items={[RELATIONS[relation]]} />
              </span>
              {text}
            </a>
          </li>
        ))}
      </ul>
    </Section>
  );
}

export function NoteDetail({ id, asOf }: { id: string } & AsOf) {
  const [budget, setBudget] = useState(5000);
  return (
    <div class="stack">
      <QueryResult query={useQuery("recall", { id, as_of: asOf, budget })}>
        {({ data: [note] }) =>
          note && (
            <>
              <div class="row">
                <h2 class="title">{note.topic}</h2>
                <NoteBadges note={note} />
              </div>
              <p class="prose inset">{note.note}</p>
              {note.truncated && (
                <button type="button" onClick={() => setBudget(budget * 8)}>
                  Show more of its {formatCount(note.note_length ?? 0)} characters
                </button>
              )}
              <DefinitionList
                entries={{
                  Author: note.author,
                  Saved: formatDateTime(note.created_at),
                  Project: note.project,
                  Branch: [note.branch, note.commit?.slice(0, 7)].filter(Boolean).join(" at "),
                  Connector: note.connector,
                  Session: note.session_id,
                  Id: <code>{id}</code>,
                }}
              />
              <p class="row">
                <a class="button" href={buildHref({ root: id }, "graph")}>
                  Show in the graph
                </a>
                <a class="button" href={buildHref({ topic: note.topic }, "memory")}>
                  More on this topic
                </a>
              </p>
              {(note.supersedes || note.superseded_by) && <Versions note={note} asOf={asOf} />}
              <Related note={note} />
            </>
          )
        }
      </QueryResult>
      <History id={id} asOf={asOf} />
    </div>
  );
}
