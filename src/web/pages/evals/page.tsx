import "./evals.css";
import { Pager, parseOffset } from "../../components/controls.tsx";
import { Card, Heading, type Page, Table } from "../../components/layout.tsx";
import { EmptyState, QueryResult } from "../../components/states.tsx";
import { formatCount, formatDateTime } from "../../format.ts";
import { useQuery } from "../../query.ts";
import { buildHref, type Params } from "../../route.ts";
import { JobView } from "./job.tsx";
import { formatScore, getJobTitle, StateBadge } from "./scores.tsx";

const PAGE_SIZE = 30;

function Jobs({ offset }: Params) {
  const query = useQuery("evalJobs", { offset: parseOffset(offset), limit: PAGE_SIZE, budget: 100_000 });
  return (
    <>
      <Heading
        title="Evaluations"
        description="Scores of past sessions and fixed tasks. This page always shows current data."
      />
      <QueryResult query={query}>
        {({ data, meta }) =>
          data.length === 0 ? (
            <EmptyState title="No evaluations yet" command="harbor eval init && harbor eval run" />
          ) : (
            <Card title="Jobs">
              <Table
                rows={data}
                columns={{
                  Job: (job) => <a href={buildHref({ job: job.id }, "evals")}>{getJobTitle(job)}</a>,
                  Kind: (job) => job.kind,
                  Model: (job) => job.candidate?.model,
                  Status: (job) => <StateBadge state={job.status} />,
                  Scored: (job) =>
                    job.wiring
                      ? "–"
                      : `${formatCount(job.outcomes.scored ?? 0)} of ${formatCount(job.planned)}`,
                  Reward: (job) => formatScore(job.metrics.reward),
                  Started: (job) => formatDateTime(job.started_at),
                }}
              />
              <Pager pageSize={PAGE_SIZE} nextOffset={meta.next_offset} />
            </Card>
          )
        }
      </QueryResult>
    </>
  );
}

const View = ({ job, ...params }: Params) =>
  job ? <JobView key={job} id={job} params={params} /> : <Jobs {...params} />;

export const evalsPage: Page = {
  path: "evals",
  title: "Evaluations",
  icon: "M7 3h6M8.5 3v5L4 15.5A1 1 0 0 0 5 17h10a1 1 0 0 0 1-1.5L11.5 8V3M6 12.5h8",
  View,
};
