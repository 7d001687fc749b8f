import type { Row } from "../../api.ts";
import { Pager, parseOffset } from "../../components/controls.tsx";
import {
  Badge,
  Card,
  DefinitionList,
  Heading,
  Meta,
  type Page,
  Stats,
  type Tone,
} from "../../components/layout.tsx";
import { EmptyState, QueryResult } from "../../components/states.tsx";
import { formatCount, formatDateTime, formatPlural, getProjectName } from "../../format.ts";
import { useQuery } from "../../query.ts";
import { buildHref, type Params } from "../../route.ts";
import { TaskEvidence } from "./task-evidence.tsx";

const PAGE_SIZE = 30;
const TONES: Record<string, Tone> = { running: "blue", complete: "green", paused: "amber", blocked: "red" };

const RunBadge = ({ status }: { status: string }) => <Badge tone={TONES[status]}>{status}</Badge>;

function getTaskTone(task: Row<"run">["tasks"][number]): Tone {
  if (task.blocked) return "amber";
  return task.merge_commit ? "green" : "grey";
}

function Run({ id, task, asOf }: { id: string; task: string | undefined; asOf: string | undefined }) {
  return (
    <QueryResult query={useQuery("run", { run_id: id, as_of: asOf })}>
      {({ data }) =>
        data.map(({ usage, ...run }) => (
          <div class="stack" key={run.id}>
            <Stats
              items={[
                {
                  label: "Tasks complete",
                  value: `${run.completed} of ${run.total}`,
                  description: `${run.blocked} blocked`,
                },
                {
                  label: "Agent calls",
                  value: formatCount(usage.agent_calls),
                  description: `of at most ${run.call_limit ?? "?"}`,
                },
                {
                  label: "Reported cost",
                  value:
                    usage.reported_cost_usd === null ? "unknown" : `$${usage.reported_cost_usd.toFixed(2)}`,
                  description: `${formatPlural(usage.calls_without_cost, "call")} of unknown cost`,
                },
              ]}
            />
            <Card title="Tasks" description={run.id}>
              <DefinitionList
                entries={{
                  Status: <RunBadge status={run.status} />,
                  Reason: run.stop_reason,
                  Branch: run.branch,
                }}
              />
              <ul class="list">
                {run.tasks.map((runTask) => (
                  <li key={runTask.id}>
                    <a href={buildHref({ run: id, task: runTask.id })}>
                      <strong class="clamp">{`${runTask.id}: ${runTask.title}`}</strong>
                      <span class="spread">
                        <Meta
                          items={[
                            formatPlural(runTask.agent_calls, "call"),
                            runTask.blocked_reason,
                            runTask.next_action,
                          ]}
                        />
                        <Badge tone={getTaskTone(runTask)}>{runTask.status}</Badge>
                      </span>
                    </a>
                  </li>
                ))}
              </ul>
            </Card>
            {task && <TaskEvidence run={id} task={task} asOf={asOf} />}
          </div>
        ))
      }
    </QueryResult>
  );
}

function View({ run, task, offset, as_of }: Params) {
  const query = useQuery("runs", {
    all: true,
    limit: PAGE_SIZE,
    offset: parseOffset(offset),
    budget: 20_000,
    as_of,
  });
  return (
    <>
      <Heading title="Runs" description="Backlog runs, with the evidence for each task." />
      <QueryResult query={query}>
        {({ data, meta }) =>
          data[0] ? (
            <div class="split">
              <Run id={run ?? data[0].id} task={task} asOf={as_of} />
              <Card title="All runs">
                <ul class="list">
                  {data.map((listedRun) => (
                    <li key={listedRun.id}>
                      <a href={buildHref({ run: listedRun.id, task: undefined })}>
                        <strong class="clamp">{getProjectName(listedRun.repo)}</strong>
                        <span class="spread">
                          <Meta
                            items={[
                              formatDateTime(listedRun.created_at),
                              `${listedRun.completed} of ${listedRun.total}`,
                            ]}
                          />
                          <RunBadge status={listedRun.status} />
                        </span>
                      </a>
                    </li>
                  ))}
                </ul>
                <Pager pageSize={PAGE_SIZE} nextOffset={meta.next_offset} />
              </Card>
            </div>
          ) : (
            <EmptyState title="No runs yet" command="harbor run init" />
          )
        }
      </QueryResult>
    </>
  );
}

export const runsPage: Page = {
  path: "runs",
  title: "Runs",
  icon: "M3 5l1.5 1.5L7 4M10 5.5h7M3 10.5L4.5 12 7 9.5M10 11h7M10 16h7",
  View,
};
