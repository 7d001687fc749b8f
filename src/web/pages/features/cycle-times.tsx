import type { Row } from "../../api.ts";
import { Chart } from "../../components/chart.tsx";
import { SegmentedControl } from "../../components/controls.tsx";
import { Card, Heading, Stats, Table } from "../../components/layout.tsx";
import { EmptyState, QueryResult } from "../../components/states.tsx";
import { formatCount, formatDuration, formatPlural } from "../../format.ts";
import { useQuery } from "../../query.ts";
import { buildModelChart, buildShippedChart } from "./cycle-charts.ts";

const MAX_POINTS = 500;

function ReportSummary({ report, isPartial }: { report: Row<"report">; isPartial: boolean }) {
  const { budget, rework } = report;
  return (
    <>
      <Stats
        items={[
          {
            label: "Shipped",
            value: formatCount(report.shipped_count),
            description: `${formatPlural(report.total_sessions, "session")} in total`,
          },
          {
            label: "Median cycle",
            value: formatDuration(report.p50_cycle_seconds),
            description: `P80 is ${formatDuration(report.p80_cycle_seconds)}`,
          },
          {
            label: "Over budget",
            value: formatCount(budget.over_budget),
            description: `of ${formatCount(budget.features)} with a budget`,
          },
          {
            label: "Reopened",
            value: formatCount(rework.features),
            description: rework.features ? `${formatDuration(rework.seconds)} of rework` : "no rework",
          },
        ]}
      />
      <div class="halves">
        <Card
          title="Each shipped feature"
          description={isPartial ? `Of the ${report.features.length} last updated` : undefined}
        >
          <Chart
            label="Cycle time of each feature, by the day it shipped"
            data={report}
            configure={buildShippedChart}
          />
        </Card>
        <Card title="By model">
          <Chart
            label="P50 and P80 cycle time by model, as in the table below"
            data={report}
            configure={buildModelChart}
          />
        </Card>
      </div>
      <Card title="Models" description="A feature counts for every model that worked on it">
        <Table
          rows={report.by_model}
          columns={{
            Model: (row) => row.model ?? "unknown",
            Features: (row) => formatCount(row.features),
            Sessions: (row) => formatCount(row.sessions),
            Shipped: (row) => formatCount(row.shipped),
            P50: (row) => (row.shipped ? formatDuration(row.p50_cycle_seconds) : "–"),
            P80: (row) => (row.shipped ? formatDuration(row.p80_cycle_seconds) : "–"),
            Reopened: (row) => formatCount(row.reopen_count),
          }}
        />
      </Card>
    </>
  );
}

export function CycleTimes({
  period = "90d",
  project,
  asOf,
}: Record<"period" | "project" | "asOf", string | undefined>) {
  const query = useQuery("report", {
    since: period,
    project,
    as_of: asOf,
    limit: MAX_POINTS,
    budget: MAX_POINTS * 400,
  });
  return (
    <>
      <Heading level={2} title="Cycle time" description="For features with activity in the period.">
        <SegmentedControl
          param="period"
          label="Period"
          value={period}
          options={[
            ["30d", "30 days"],
            ["90d", "90 days"],
            ["365d", "Year"],
          ]}
        />
      </Heading>
      <QueryResult query={query}>
        {({ data: [report], meta }) =>
          report?.shipped_count ? (
            <ReportSummary report={report} isPartial={meta.next_offset !== undefined} />
          ) : (
            <EmptyState
              title="Nothing has shipped in this period"
              description="Charts appear once a feature has shipped."
            />
          )
        }
      </QueryResult>
    </>
  );
}
