import "./runs.css";
import { Drawer } from "../../components/drawer.tsx";
import { DefinitionList, Section } from "../../components/layout.tsx";
import { QueryResult } from "../../components/states.tsx";
import { useQuery } from "../../query.ts";
import { buildFeatureHref, updateRoute } from "../../route.ts";

const TextSections = ({ title, entries }: { title: string; entries: string[][] }) =>
  entries.length > 0 ? (
    <Section title={title}>
      {entries.map(([label, text], index) => (
        <details key={index} open>
          <summary>{label}</summary>
          <pre class="transcript">{text}</pre>
        </details>
      ))}
    </Section>
  ) : null;

export function TaskEvidence({ run, task, asOf }: { run: string; task: string; asOf: string | undefined }) {
  const query = useQuery("runEvidence", { run_id: run, task, as_of: asOf });
  return (
    <Drawer label="Task" onClose={() => updateRoute({ task: undefined })}>
      <QueryResult query={query}>
        {({ data }) =>
          data[0]?.tasks.map((taskEvidence) => (
            <div class="stack" key={taskEvidence.id}>
              <h2>{`${taskEvidence.id}: ${taskEvidence.title}`}</h2>
              <DefinitionList
                entries={{
                  Status: taskEvidence.status,
                  Blocked: taskEvidence.blocked_reason,
                  Verdict: taskEvidence.verdict,
                  Verification: taskEvidence.level.replaceAll("_", " "),
                  Problems: taskEvidence.problems.join(" "),
                  Checkpoint: taskEvidence.judged_checkpoint?.slice(0, 12),
                  Feature: taskEvidence.feature_id && (
                    <a href={buildFeatureHref(taskEvidence.feature_id)}>{taskEvidence.feature_id}</a>
                  ),
                }}
              />
              <TextSections
                title="Open questions"
                entries={taskEvidence.open_questions.map(({ question, text }) => [question, text])}
              />
              <TextSections
                title="Criteria"
                entries={taskEvidence.criteria.map(({ id, status, text, evidence }) => [
                  `${id} ${status}: ${text}`,
                  evidence,
                ])}
              />
              <TextSections
                title="Commands"
                entries={taskEvidence.commands.map(({ command, exit_code, output }) => [
                  `${command} (exit ${exit_code})`,
                  output,
                ])}
              />
              <TextSections
                title="Changes"
                entries={taskEvidence.changes.map(({ path, flags, diff }) => [
                  [path, ...flags].join(" · "),
                  diff,
                ])}
              />
            </div>
          ))
        }
      </QueryResult>
    </Drawer>
  );
}
