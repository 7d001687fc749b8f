import { Badge, Card, Table } from "../../components/layout.tsx";
import { QueryResult } from "../../components/states.tsx";
import { formatPercent } from "../../format.ts";
import { useQuery } from "../../query.ts";
import { formatScore } from "./scores.tsx";

export function Gate({ baseline, candidate }: { baseline: string; candidate: string }) {
  const query = useQuery("evalCompare", { baseline, candidate, limit: 10_000, budget: 1_000_000 });
  return (
    <QueryResult query={query}>
      {({ data }) =>
        data.map(({ decision, reasons, metric, gain, interval, confidence, policy, pairs }) => (
          <Card key={baseline} title="Gate" description={`Policy: ${policy}. Nothing is deployed.`}>
            <div class="above-table">
              <p class="row">
                <Badge tone={decision === "PROMOTE" ? "green" : "red"}>{decision}</Badge>
                {`Gain in ${metric}: ${formatScore(gain)}`}
                {interval &&
                  ` (${formatPercent(confidence)} interval ${interval.map(formatScore).join(" to ")})`}
              </p>
              {reasons.map(({ code, message }) => (
                <p key={code}>
                  <code>{code}</code> {message}
                </p>
              ))}
            </div>
            <Table
              rows={pairs}
              columns={{
                Task: (pair) => pair.task,
                Baseline: (pair) => formatScore(pair.baseline),
                Candidate: (pair) => formatScore(pair.candidate),
                Gain: (pair) => formatScore(pair.gain),
              }}
            />
          </Card>
        ))
      }
    </QueryResult>
  );
}
