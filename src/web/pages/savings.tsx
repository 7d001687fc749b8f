import type { ChartConfiguration } from "chart.js";
import { useState } from "preact/hooks";
import type { Row } from "../api.ts";
import { Chart } from "../components/chart.tsx";
import { Pager, parseOffset, SegmentedControl } from "../components/controls.tsx";
import { Badge, Card, Heading, Meta, type Page, Stats, Table } from "../components/layout.tsx";
import { EmptyState, QueryResult } from "../components/states.tsx";
import { Steps } from "../components/steps.tsx";
import {
  formatCompactNumber,
  formatCount,
  formatDate,
  formatPercent,
  formatPlural,
  formatShortDate,
} from "../format.ts";
import { useQuery } from "../query.ts";
import type { Params } from "../route.ts";
import { resolveColor } from "../theme.ts";

const DAY_MS = 86_400_000;
const RETENTION_DAYS = 90;
const PAGE_SIZE = 30;

/** Metrics are aggregated by UTC day. A day without calls is plotted as zero. */
function buildDailyChart({ window_start, window_end, days }: Row<"metrics">): ChartConfiguration {
  const lastDay = Math.floor(Date.parse(window_end) / DAY_MS);
  const length = Math.min(RETENTION_DAYS, lastDay - Math.floor(Date.parse(window_start) / DAY_MS)) + 1;
  const dates = Array.from({ length }, (_, index) =>
    new Date((lastDay - length + 1 + index) * DAY_MS).toISOString().slice(0, 10),
  );
  const data = dates.map((date) => days.find(({ day }) => day === date)?.approx_tokens_saved_total ?? 0);
  return {
    type: "bar",
    data: {
      labels: dates.map((date) => formatShortDate(`${date}T12:00`)),
      datasets: [
        {
          label: "Tokens saved",
          data,
          backgroundColor: resolveColor("accent"),
          borderRadius: 4,
          maxBarThickness: 44,
        },
      ],
    },
    options: {
      plugins: { legend: { display: false } },
      scales: {
        x: { grid: { display: false }, ticks: { maxRotation: 0, maxTicksLimit: 8 } },
        y: {
          border: { display: false },
          ticks: { maxTicksLimit: 6, callback: (tokens) => formatCompactNumber(Number(tokens)) },
        },
      },
    },
  };
}

const ReportSummary = ({ report, hint }: { report: Row<"metrics">; hint: string | undefined }) => (
  <>
    <Stats
      items={[
        {
          label: "Tokens saved",
          value: formatCompactNumber(report.approx_tokens_saved_total),
          description: `in ${formatPlural(report.total_calls, "call")}`,
        },
        {
          label: "Smaller by",
          value: formatPercent(1 - report.avg_compression_ratio),
          description: "on a curated call",
        },
        {
          label: "With a schema",
          value: formatPercent(report.schema_applied_rate),
          description: `${formatPercent(report.drift_rate)} drifted`,
        },
        {
          label: "From the cache",
          value: formatPercent(report.memory_hit_rate),
          description: "of all calls",
        },
      ]}
    />
    <Card title="Tokens saved by day" description="At four bytes a token">
      <Chart label="Tokens saved on each day of the period" data={report} configure={buildDailyChart} />
    </Card>
    <Card title="Tools" description={hint ? `The ${report.tools.length} most used` : undefined}>
      <Table
        rows={report.tools}
        columns={{
          Tool: (tool) => <code>{tool.tool_name}</code>,
          Calls: (tool) => formatCount(tool.calls),
          Cached: (tool) => formatCount(tool.memory_hits),
          Drifted: (tool) => formatCount(tool.drift_detected_calls),
          "Smaller by": (tool) => formatPercent(1 - tool.avg_compression_ratio),
          "Tokens saved": (tool) => formatCount(tool.approx_tokens_saved_total),
        }}
      />
    </Card>
  </>
);

const Versions = ({ name, latest, asOf }: { name: string; latest: number; asOf: string | undefined }) => (
  <QueryResult
    query={useQuery("schemaHistory", {
      tool_name: name,
      as_of: asOf,
      offset: Math.max(0, latest - 20),
      budget: 50_000,
    })}
  >
    {({ data }) => (
      <Steps
        steps={data.toReversed().map(({ version, restores, learned_at, author, summary_fields }) => ({
          id: String(version),
          at: learned_at,
          author,
          text: summary_fields.join(", "),
          title: `Version ${version}${restores ? `, restoring ${restores}` : ""}`,
          tone: version === latest ? "green" : "grey",
        }))}
      />
    )}
  </QueryResult>
);

function Schema({ schema, asOf }: { schema: Row<"schemas">; asOf: string | undefined }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <li class="entry">
      <div class="spread">
        <strong>
          <code>{schema.tool_name}</code>
        </strong>
        <Meta items={[schema.author, formatDate(schema.learned_at)]} />
      </div>
      <p class="row">
        {schema.summary_fields.map((field) => (
          <Badge key={field} tone="accent">
            {field}
          </Badge>
        ))}
        {schema.summary_template && <code class="muted">{schema.summary_template}</code>}
      </p>
      {schema.version > 1 && (
        <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
          <summary>{schema.version} versions</summary>
          {isOpen && <Versions name={schema.tool_name} latest={schema.version} asOf={asOf} />}
        </details>
      )}
    </li>
  );
}

const View = ({ period = "30d", offset, as_of }: Params) => (
  <>
    <Heading
      title="Savings"
      description={
        as_of
          ? "Metrics are not versioned, so the selected time applies only to the schemas."
          : "What curation kept out of your agents' context."
      }
    >
      <SegmentedControl
        param="period"
        label="Period"
        value={period}
        options={[
          ["7d", "7 days"],
          ["30d", "30 days"],
          ["90d", "90 days"],
        ]}
      />
    </Heading>
    <QueryResult query={useQuery("metrics", { since: period })}>
      {({ data: [report], meta }) =>
        report?.total_calls ? (
          <ReportSummary report={report} hint={meta.hint} />
        ) : (
          <EmptyState
            title="No calls in this period"
            description="Savings are counted when an agent fetches, or calls a tool through the proxy."
            command="harbor fetch <url>"
          />
        )
      }
    </QueryResult>
    <Card title="Learned schemas" description="The fields that agents get">
      <QueryResult
        query={useQuery("schemas", {
          as_of,
          limit: PAGE_SIZE,
          offset: parseOffset(offset),
          budget: 50_000,
        })}
      >
        {({ data, meta }) => (
          <>
            {data.length === 0 && (
              <EmptyState
                title="No schema is learned yet"
                command="harbor schema learn <tool> --fields id,title"
              />
            )}
            <ul class="list">
              {data.map((schema) => (
                <Schema key={schema.tool_name} schema={schema} asOf={as_of} />
              ))}
            </ul>
            <Pager pageSize={PAGE_SIZE} nextOffset={meta.next_offset} />
          </>
        )}
      </QueryResult>
    </Card>
  </>
);

export const savingsPage: Page = {
  path: "savings",
  title: "Savings",
  icon: "M3 17h14M5.5 14v-4M10 14V4M14.5 14V7.5",
  View,
};
