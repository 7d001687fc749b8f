import { useState } from "preact/hooks";
import { Pager, parseOffset, Select } from "../../components/controls.tsx";
import { Card, Heading, Meta, Stats, Table } from "../../components/layout.tsx";
import { QueryResult } from "../../components/states.tsx";
import { formatCount, formatPlural } from "../../format.ts";
import { useQuery } from "../../query.ts";
import { buildHref, type Params } from "../../route.ts";
import { Gate } from "./gate.tsx";
import { formatScore, getJobTitle, isOutcome, type Job, StateBadge } from "./scores.tsx";
import { TrialDrawer } from "./trial.tsx";

const PAGE_SIZE = 100;

function Reference({ job, trials }: { job: string; trials: number[] }) {
  const query = useQuery("evalReference", { job, trials: trials.map(String) });
  const [copiedToken, setCopiedToken] = useState("");
  // If the Clipboard API is unavailable, the user can still select the token.
  const copyToken = (token: string) =>
    navigator.clipboard?.writeText(token).then(
      () => setCopiedToken(token),
      () => {},
    );
  return (
    <QueryResult query={query}>
      {({ data }) =>
        data.map(({ token, trials }) => (
          <p key={token} class="row above-table">
            <button type="button" disabled={query.isLoading} onClick={() => copyToken(token)}>
              {copiedToken === token ? "Copied" : "Copy reference"}
            </button>
            <output class="prose" aria-label="Reference">
              {token}
            </output>
            <span class="muted">An agent resolves it to {formatPlural(trials, "trial")}.</span>
          </p>
        ))
      }
    </QueryResult>
  );
}

const buildStats = ({ outcomes, planned, metrics, wiring }: Job) =>
  wiring
    ? [{ label: "Wiring", value: wiring === "ok" ? "OK" : "Broken", description: "Does not measure quality" }]
    : [
        { label: "Scored", value: `${formatCount(outcomes.scored ?? 0)} of ${formatCount(planned)}` },
        ...Object.entries(metrics).map(([label, value]) => ({ label, value: formatScore(value) })),
      ];

export function JobView({
  id,
  params: { trial, baseline, outcome: requestedOutcome, offset },
}: {
  id: string;
  params: Params;
}) {
  const outcome = requestedOutcome && isOutcome(requestedOutcome) ? requestedOutcome : undefined;
  const query = useQuery("evalJob", {
    job: id,
    outcome,
    offset: parseOffset(offset),
    limit: PAGE_SIZE,
    budget: 100_000,
  });
  const taskJobs = useQuery("evalJobs", { kind: "tasks", limit: 200, budget: 100_000 }).value?.data ?? [];
  const [selectedTrials, setSelectedTrials] = useState<number[]>([]);
  const toggleTrial = (trialNumber: number) =>
    setSelectedTrials((previous) =>
      previous.includes(trialNumber)
        ? previous.filter((selectedNumber) => selectedNumber !== trialNumber)
        : [...previous, trialNumber],
    );
  return (
    <QueryResult query={query}>
      {({ data: [job], meta }) =>
        job && (
          <>
            <Heading title={getJobTitle(job)} description={job.problem}>
              <a href={buildHref({}, "evals")}>All jobs</a>
              <Select
                param="outcome"
                label="Outcome"
                emptyLabel="Any outcome"
                options={Object.keys(job.outcomes).map((outcomeName) => [outcomeName, outcomeName])}
              />
              {job.kind === "tasks" && (
                <Select
                  param="baseline"
                  label="Baseline"
                  emptyLabel="Compare with…"
                  options={taskJobs
                    .filter((other) => other.id !== id && other.dataset?.digest === job.dataset?.digest)
                    .map((other) => [other.id, getJobTitle(other)])}
                />
              )}
            </Heading>
            <Meta
              items={[
                <StateBadge key="state" state={job.status} />,
                job.kind,
                job.candidate?.id,
                job.candidate?.model,
                job.environment,
              ]}
            />
            <Stats items={buildStats(job)} />
            {baseline && <Gate baseline={baseline} candidate={id} />}
            <Card title="Trials" description="Select trials to get a reference for an agent.">
              {selectedTrials.length > 0 && <Reference job={id} trials={selectedTrials} />}
              <Table
                rows={job.trials}
                columns={{
                  Task: (row) => (
                    <span class="row">
                      <input
                        type="checkbox"
                        aria-label={`Choose trial ${row.trial}`}
                        checked={selectedTrials.includes(row.trial)}
                        onChange={() => toggleTrial(row.trial)}
                      />
                      <a href={buildHref({ trial: row.trial })}>{row.task}</a>
                    </span>
                  ),
                  Repeat: (row) => row.repeat,
                  Outcome: (row) => <StateBadge state={row.outcome} />,
                  Reward: (row) => formatScore(row.metrics.reward),
                  Seconds: (row) => formatScore(row.seconds),
                }}
              />
              <Pager pageSize={PAGE_SIZE} nextOffset={meta.next_offset} />
            </Card>
            {trial && <TrialDrawer job={id} trial={Number(trial)} />}
          </>
        )
      }
    </QueryResult>
  );
}
