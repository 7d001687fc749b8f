import type { Row } from "../../api.ts";
import { Badge, DefinitionList, Meta, Section, Stats } from "../../components/layout.tsx";
import { QueryResult } from "../../components/states.tsx";
import { Steps } from "../../components/steps.tsx";
import { formatCount, formatDateTime, formatDuration, formatPlural } from "../../format.ts";
import { useQuery } from "../../query.ts";
import { buildNoteHref } from "../../route.ts";
import { Phases, STATUS_BY_EVENT_KIND } from "./phases.tsx";
import { STATUS_TONES, StatusBadge } from "./status.tsx";

type Detail = Row<"feature">;

const formatOptionalDuration = (seconds: number | undefined) => (seconds ? formatDuration(seconds) : "–");

const renderList = (items: string[]) =>
  items.length > 0 && (
    <ul>
      {items.map((item) => (
        <li key={item}>{item}</li>
      ))}
    </ul>
  );

const Summary = ({ summary }: { summary: Detail["checkpoint_summaries"][number] }) => (
  <div class="inset">
    <p class="prose">{summary.outcome}</p>
    <DefinitionList
      entries={{
        Decisions: renderList(summary.decisions),
        Verified: renderList(summary.verification),
        Remaining: renderList(summary.remaining),
      }}
    />
    <Meta
      items={[
        `${summary.base_sha.slice(0, 7)}..${summary.head_sha.slice(0, 7)}`,
        summary.model_name,
        formatDateTime(summary.generated_at),
      ]}
    />
  </div>
);

function buildStats({ budget_seconds: budget, over_budget_seconds: overBudgetSeconds, ...feature }: Detail) {
  return [
    { label: "Cycle", value: formatDuration(feature.cycle_seconds) },
    {
      label: "Budget",
      value: formatOptionalDuration(budget),
      description: overBudgetSeconds ? `${formatDuration(overBudgetSeconds)} over` : "",
    },
    { label: "Blocked", value: formatOptionalDuration(feature.blocked_seconds) },
    { label: "Verify lag", value: formatOptionalDuration(feature.verification_lag_seconds) },
    { label: "Rework", value: formatOptionalDuration(feature.rework_seconds) },
    {
      label: "Scope added",
      value: formatCount(feature.scope_added),
      description: feature.scope_deferred ? `${feature.scope_deferred} deferred` : "",
    },
  ];
}

const Body = ({ feature }: { feature: Detail }) => (
  <>
    <div>
      <h2 class="title">{feature.title}</h2>
      <p class="row">
        <StatusBadge status={feature.status} />
        {feature.over_budget_seconds ? <Badge tone="red">over budget</Badge> : null}
        <Meta items={[feature.project, feature.type, feature.size, feature.id]} />
      </p>
    </div>
    <Phases feature={feature} />
    <Stats items={buildStats(feature)} />
    {feature.checkpoint_summaries.length > 0 && (
      <Section title="Summaries">
        {feature.checkpoint_summaries.map((summary) => (
          <Summary key={summary.id} summary={summary} />
        ))}
      </Section>
    )}
    <Section title="What happened">
      <Steps
        steps={feature.events.map((event) => {
          const status = STATUS_BY_EVENT_KIND[event.kind];
          const text = [event.note, event.commit_sha?.slice(0, 7)].filter(Boolean).join(" · ");
          return {
            ...event,
            title: event.kind,
            tone: status ? STATUS_TONES[status] : "grey",
            at: event.created_at,
            text,
          };
        })}
      />
    </Section>
    {feature.sessions.length > 0 && (
      <Section title="Sessions">
        {feature.sessions.map((session, index) => (
          <p key={index} class="spread">
            <code>{session.session_id}</code>
            <Meta items={[session.source, session.model_name, session.branch]} />
          </p>
        ))}
      </Section>
    )}
    {feature.notes.length > 0 && (
      <Section title="Notes from its sessions">
        <ul class="list">
          {feature.notes.map(({ id, topic, note }) => (
            <li key={id}>
              <a href={buildNoteHref(id)}>
                <strong class="topic">{topic}</strong>
                {note}
              </a>
            </li>
          ))}
        </ul>
      </Section>
    )}
  </>
);

export function Receipt({ id, asOf }: { id: string; asOf: string | undefined }) {
  return (
    <QueryResult query={useQuery("feature", { id, as_of: asOf, budget: 20_000 })}>
      {({ data: [feature], meta }) => (
        <>
          {feature && <Body feature={feature} />}
          {meta.omitted && (
            <p class="muted">
              Omitted: {formatPlural(meta.omitted, "older item")}.{" "}
              <code>harbor feature show {id} --budget 1000000</code> shows all items.
            </p>
          )}
        </>
      )}
    </QueryResult>
  );
}
