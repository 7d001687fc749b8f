import "./graph.css";
import { useEffect, useRef } from "preact/hooks";
import type { Row } from "../../api.ts";
import { SearchBox, SegmentedControl } from "../../components/controls.tsx";
import { Card, Heading, Meta, type Page, type Tone } from "../../components/layout.tsx";
import { EmptyState, QueryResult } from "../../components/states.tsx";
import { formatCount } from "../../format.ts";
import { useQuery } from "../../query.ts";
import { buildHref, buildNoteHref, type Params, updateRoute } from "../../route.ts";
import { Canvas } from "./canvas.tsx";
import type { Node } from "./network.ts";

const MAX_NODES = 60;
/** Lower than `MAX_NODES`, to reserve capacity for the nodes linked to a large topic's notes. */
const MAX_ROOTS = 12;
/** The colours of the topics nearest the root. Other topics are grey. */
const TONES: Tone[] = ["accent", "amber", "violet", "pink", "green", "blue", "red"];

const RELATIONS: Record<NonNullable<Node["relation"]>, string> = {
  ref: "referred to",
  backlink: "refers back",
  supersedes: "earlier version",
  superseded_by: "later version",
  session: "session",
  member: "same session",
};

function Item({ node, isChosen: isSelected }: { node: Node; isChosen: boolean }) {
  const item = useRef<HTMLLIElement>(null);
  useEffect(() => {
    const list = item.current?.parentElement;
    if (isSelected && list && !list.contains(document.activeElement))
      list.scrollTo(0, item.current?.offsetTop ?? 0);
  }, [isSelected]);
  return (
    <li ref={item}>
      <button
        type="button"
        aria-pressed={isSelected}
        onClick={() => updateRoute({ node: isSelected ? undefined : node.id }, "replace")}
      >
        <span class="spread">
          <strong class="dotted" data-tone={node.tone}>
            {node.topic ?? node.label}
          </strong>
          <Meta items={[node.relation && RELATIONS[node.relation]]} />
        </span>
        {node.note && <span class="muted">{node.note}</span>}
      </button>
      {isSelected && node.kind === "note" && (
        <p class="row actions">
          <a class="button" href={buildNoteHref(node.id)}>
            Open note
          </a>
          <a class="button" href={buildHref({ root: node.id })}>
            Start from here
          </a>
        </p>
      )}
    </li>
  );
}

function Explorer({
  rows,
  isPartial,
  selected,
}: {
  rows: Row<"graph">[];
  isPartial: boolean;
  selected: string | undefined;
}) {
  const topics = [...new Set(rows.flatMap(({ topic }) => topic ?? []))].slice(0, TONES.length);
  const nodes = rows.map((row) => ({
    ...row,
    label: row.note ?? row.id.replace(/^session:/, ""),
    tone: TONES[topics.indexOf(row.topic ?? "")] ?? "grey",
  }));
  return (
    <div class="split level">
      <section class="card" aria-label="Drawing">
        <Canvas nodes={nodes} selected={selected} />
        <p class="legend">
          {topics.map((topic, index) => (
            <span key={topic} class="dotted" data-tone={TONES[index]}>
              {topic}
            </span>
          ))}
          <span class="key solid">refers to</span>
          <span class="key dashed">corrects</span>
          <span class="key">belongs to</span>
        </p>
      </section>
      <Card title="Nodes" description={isPartial ? `The nearest ${nodes.length}` : formatCount(nodes.length)}>
        <ul class="list">
          {nodes.map((node) => (
            <Item key={node.id} node={node} isChosen={node.id === selected} />
          ))}
        </ul>
      </Card>
    </div>
  );
}

const Neighbourhood = ({ root = "", depth, node, as_of }: Params) => (
  <QueryResult
    query={useQuery("graph", {
      all_projects: true,
      root,
      depth: Number(depth),
      as_of,
      roots: MAX_ROOTS,
      limit: MAX_NODES,
      budget: 50_000,
    })}
  >
    {({ data, meta }) => <Explorer rows={data} isPartial={meta.next_offset !== undefined} selected={node} />}
  </QueryResult>
);

function View({ root, depth = "3", node, as_of }: Params) {
  const topics = useQuery("topics", { all_projects: true, as_of, limit: 200, budget: 20_000 });
  const latestTopic = topics.value?.data[0]?.topic;
  // Stores the default topic in the URL, or every new note would change the graph's root.
  useEffect(() => {
    if (!root && latestTopic) updateRoute({ root: latestTopic }, "replace");
  }, [root, latestTopic]);
  return (
    <>
      <Heading title="Graph" description="The links from a note, or from a topic's newest notes.">
        <SearchBox
          param="root"
          label="Topic or note id"
          isExact
          suggestions={topics.value?.data.map(({ topic }) => topic)}
        />
        <SegmentedControl
          param="depth"
          label="Steps to follow"
          value={depth}
          options={[
            ["1", "1 step"],
            ["2", "2"],
            ["3", "3"],
            ["5", "5"],
          ]}
        />
      </Heading>
      {root ? (
        <Neighbourhood root={root} depth={depth} node={node} as_of={as_of} />
      ) : (
        <QueryResult query={topics}>
          {() =>
            !latestTopic && (
              <EmptyState
                title="There is nothing to draw yet"
                description="Save some notes, and link those that belong together."
                command="harbor link <from> <to>"
              />
            )
          }
        </QueryResult>
      )}
    </>
  );
}

export const graphPage: Page = {
  path: "graph",
  title: "Graph",
  icon: "M5 8a2 2 0 1 0 0 4 2 2 0 0 0 0-4M15 3a2 2 0 1 0 0 4 2 2 0 0 0 0-4M15 13a2 2 0 1 0 0 4 2 2 0 0 0 0-4M7 9l6-3M7 11l6 3",
  View,
};
