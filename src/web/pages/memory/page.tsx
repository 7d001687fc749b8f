import type { Row } from "../../api.ts";
import { Pager, parseOffset, SearchBox, Select } from "../../components/controls.tsx";
import { Card, Heading, Meta, type Page } from "../../components/layout.tsx";
import { EmptyState, QueryResult } from "../../components/states.tsx";
import { formatCount, formatDate, formatPlural, getProjectName } from "../../format.ts";
import { useQuery } from "../../query.ts";
import { buildHref, buildNoteHref, type Params } from "../../route.ts";
import { Highlight } from "./highlight.tsx";
import { NoteBadges } from "./note-badges.tsx";

const PAGE_SIZE = 20;
const MAX_TOPICS = 18;

const Result = ({ note, query }: { note: Row<"recall">; query: string | undefined }) => (
  <a href={buildNoteHref(note.id)}>
    <span class="row">
      <strong class="topic">{note.topic}</strong>
      <NoteBadges note={note} />
    </span>
    <span class="clamp">
      <Highlight text={note.note} query={query} />
    </span>
    <Meta
      items={[
        note.author,
        note.project && getProjectName(note.project),
        formatDate(note.created_at),
        note.refs && formatPlural(note.refs.length, "link"),
        note.via && "found through a related note",
      ]}
    />
  </a>
);

const Topics = ({ topic: selectedTopic, project, as_of }: Params) => (
  <Card title="Topics" description="Latest first">
    <QueryResult query={useQuery("topics", { project, all_projects: !project, as_of, limit: MAX_TOPICS })}>
      {({ data }) => (
        <ul class="list dense">
          {data.length === 0 && <li class="empty muted">None yet</li>}
          {data.map(({ topic, notes }) => (
            <li key={topic}>
              <a
                class="spread"
                href={buildHref({ topic: topic === selectedTopic ? undefined : topic, offset: undefined })}
                aria-current={topic === selectedTopic}
              >
                <span class="ellipsis">{topic}</span>
                <span class="muted">{formatCount(notes)}</span>
              </a>
            </li>
          ))}
        </ul>
      )}
    </QueryResult>
  </Card>
);

function NoNotes({ isFiltered }: { isFiltered: boolean }) {
  if (isFiltered)
    return <EmptyState title="No notes match" description="Try other words, or fewer filters." />;
  return (
    <EmptyState
      title="Nothing is remembered yet"
      description="Notes appear here as agents save them."
      command='harbor remember tests "They need TZ=UTC"'
    />
  );
}

function View({ q, topic, project, offset, as_of }: Params) {
  const recallQuery = useQuery("recall", {
    query: q,
    topic,
    project,
    all_projects: !project,
    as_of,
    limit: PAGE_SIZE,
    offset: parseOffset(offset),
    budget: 6000,
  });
  const projects = useQuery("projects", { as_of }).value?.data ?? [];
  const noteCount = useQuery("status", {}).value?.data[0]?.notes;
  return (
    <>
      <Heading
        title="Memory"
        description={
          noteCount && !as_of
            ? `${formatPlural(noteCount, "note")}, shared by every agent.`
            : "What your agents have learned."
        }
      >
        <Select
          param="project"
          label="Project"
          emptyLabel="All projects"
          options={projects.map(({ project: name }) =>
            name === "*" ? ["global", "Global notes"] : [name, name],
          )}
        />
      </Heading>
      <div class="split">
        <div class="stack">
          <SearchBox param="q" label="Search notes" />
          {topic && (
            <p class="banner" data-tone="accent">
              <span>
                Only the topic <strong>{topic}</strong>
              </span>
              <a href={buildHref({ topic: undefined, offset: undefined })}>Show all</a>
            </p>
          )}
          <QueryResult query={recallQuery}>
            {({ data, meta }) => (
              <>
                {data.length > 0 ? (
                  <ul class="card list roomy" aria-label="Notes">
                    {data.map((note) => (
                      <li key={note.id}>
                        <Result note={note} query={q} />
                      </li>
                    ))}
                  </ul>
                ) : (
                  <NoNotes isFiltered={Boolean(q || topic || project || offset || as_of)} />
                )}
                <Pager
                  pageSize={PAGE_SIZE}
                  nextOffset={data[0]?.id === q?.trim() ? undefined : meta.next_offset}
                />
              </>
            )}
          </QueryResult>
        </div>
        <Topics topic={topic} project={project} as_of={as_of} />
      </div>
    </>
  );
}

export const memoryPage: Page = {
  path: "memory",
  title: "Memory",
  icon: "M6 3h8a2 2 0 0 1 2 2v10a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2V5a2 2 0 0 1 2-2M7.5 7h5M7.5 10h5M7.5 13h2.5",
  View,
};
