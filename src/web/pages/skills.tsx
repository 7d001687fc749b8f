import { useState } from "preact/hooks";
import type { Row } from "../api.ts";
import { Pager, parseOffset, SearchBox, SegmentedControl } from "../components/controls.tsx";
import { Badge, Card, Heading, type Page, Section } from "../components/layout.tsx";
import { EmptyState, QueryResult } from "../components/states.tsx";
import { type Query, useQuery } from "../query.ts";
import type { Params } from "../route.ts";
import "./skills.css";

const PAGE_SIZE = 30;

type SkillRow = Row<"skills"> & { id?: string; hidden_by?: string[]; uses?: number };

const Items = ({ title, items = [] }: { title: string; items: string[] | undefined }) =>
  items.length > 0 ? (
    <Section title={title}>
      <ol class="skill-text">
        {items.map((item, index) => (
          <li key={index}>{item}</li>
        ))}
      </ol>
    </Section>
  ) : null;

const SkillText = ({ query }: { query: Query<{ data: Row<"skill" | "skillAsStored">[] }> }) => (
  <QueryResult query={query}>
    {({ data: [skill] }) =>
      skill &&
      "trigger" in skill && (
        <>
          <p class="skill-text">{"body" in skill ? skill.body : skill.description}</p>
          <Items title="Preconditions" items={skill.preconditions} />
          <Items title="Steps" items={"steps" in skill ? skill.steps : []} />
          <Items title="Failure modes" items={skill.failure_modes} />
          <Items title="Files" items={skill.files} />
        </>
      )
    }
  </QueryResult>
);

const StoredSkill = ({ id }: { id: string }) => <SkillText query={useQuery("skillAsStored", { name: id })} />;
const ServedSkill = ({ name, asOf }: { name: string; asOf: string | undefined }) => (
  <SkillText query={useQuery("skill", { names: [name], max_tokens: 100_000, as_of: asOf })} />
);

function Skill({ skill, asOf }: { skill: SkillRow; asOf: string | undefined }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <li class="entry">
      <div class="spread">
        <strong>{skill.title ?? skill.name}</strong>
        <span class="row">
          {skill.pinned && <Badge tone="accent">pinned</Badge>}
          {skill.proposed && <Badge tone="amber">awaits approval</Badge>}
          {Boolean(skill.hidden_by?.length) && <Badge tone="red">needs {skill.hidden_by?.join(", ")}</Badge>}
          <Badge tone={skill.origin === "pack" ? "blue" : "violet"}>
            {skill.origin === "pack" ? "imported" : "generated"}
          </Badge>
          <Badge>{skill.scope}</Badge>
        </span>
      </div>
      <p class="muted">{skill.trigger}</p>
      <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>Read {skill.name}</summary>
        {isOpen && (skill.id ? <StoredSkill id={skill.id} /> : <ServedSkill name={skill.name} asOf={asOf} />)}
      </details>
    </li>
  );
}

const List = ({
  query,
  asOf,
}: {
  query: Query<{ data: SkillRow[]; meta: { next_offset?: number | undefined } }>;
  asOf?: string | undefined;
}) => (
  <QueryResult query={query}>
    {({ data, meta }) => (
      <>
        {data.length === 0 && (
          <EmptyState title="No skills found" command="harbor skill import <directory>" />
        )}
        <ul class="list">
          {data.map((skill) => (
            <Skill key={skill.id ?? skill.name} skill={skill} asOf={asOf} />
          ))}
        </ul>
        <Pager pageSize={PAGE_SIZE} nextOffset={meta.next_offset} />
      </>
    )}
  </QueryResult>
);

const buildPageInput = (offset: string | undefined) => ({
  limit: PAGE_SIZE,
  offset: parseOffset(offset),
  budget: 50_000,
});

const AllSkills = ({ offset }: Params) => <List query={useQuery("skillInventory", buildPageInput(offset))} />;
const MatchingSkills = ({ q = "", offset, as_of }: Params) => (
  <List asOf={as_of} query={useQuery("skillSearch", { query: q, as_of, ...buildPageInput(offset) })} />
);
const VisibleSkills = ({ offset, as_of }: Params) => (
  <List asOf={as_of} query={useQuery("skills", { as_of, ...buildPageInput(offset) })} />
);

function SkillResults(params: Params) {
  if (params.q) return <MatchingSkills {...params} />;
  return params.all ? <AllSkills {...params} /> : <VisibleSkills {...params} />;
}

function View(params: Params) {
  return (
    <>
      <Heading title="Skills" description="The procedures that your agents share.">
        <SearchBox param="q" label="Search skills" />
        <SegmentedControl
          param="all"
          label="Visibility"
          value={params.all ?? ""}
          options={[
            ["", "As agents see them"],
            ["1", "With hidden and proposed"],
          ]}
        />
      </Heading>
      <Card title={params.q ? "Best first" : "Pinned, then newest"}>
        <SkillResults {...params} />
      </Card>
    </>
  );
}

export const skillsPage: Page = {
  path: "skills",
  title: "Skills",
  icon: "M4 5.5l1.5 1.5L8 4M4 13.5 5.5 15 8 12M11 6h5M11 14h5",
  View,
};
