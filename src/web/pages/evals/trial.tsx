import { Drawer } from "../../components/drawer.tsx";
import { Meta, Section } from "../../components/layout.tsx";
import { EmptyState, QueryResult } from "../../components/states.tsx";
import { useQuery } from "../../query.ts";
import { updateRoute } from "../../route.ts";
import { formatScore, StateBadge } from "./scores.tsx";

const TextSection = ({ title, text }: { title: string; text: string | undefined }) =>
  text ? (
    <Section title={title}>
      <p class="prose">{text}</p>
    </Section>
  ) : null;

export function TrialDrawer({ job, trial }: { job: string; trial: number }) {
  const query = useQuery("evalTrial", { job, trial, budget: 200_000 });
  return (
    <Drawer label={`Trial ${trial}`} onClose={() => updateRoute({ trial: undefined })}>
      <QueryResult query={query}>
        {({ data }) =>
          data.map(({ task, outcome, metrics, evidence }) => (
            <>
              <h2 class="title">{task}</h2>
              <Meta
                items={[
                  <StateBadge key="state" state={outcome} />,
                  ...Object.entries(metrics).map(([name, value]) => `${name} ${formatScore(value)}`),
                ]}
              />
              {!evidence && (
                <EmptyState
                  title="The evidence was changed or deleted"
                  description="The scores are as recorded."
                />
              )}
              <TextSection title="Problem" text={evidence?.problem} />
              {evidence?.criteria?.map(({ id, score, status, reason, recommendation, evidence_refs }) => (
                <TextSection
                  key={id}
                  title={`${id}: ${score ?? status}`}
                  text={[reason, recommendation, evidence_refs.join(" ")].filter(Boolean).join("\n")}
                />
              ))}
              <TextSection title="Instruction" text={evidence?.steps ? undefined : evidence?.instruction} />
              <TextSection title="Output" text={evidence?.output} />
              <TextSection title="Log" text={evidence?.log} />
              {evidence?.steps?.map(({ ref, role, text, result, failed }) => (
                <TextSection
                  key={ref}
                  title={`${ref} ${role}${failed ? " (failed)" : ""}`}
                  text={result ? `${text}\n\n${result}` : text}
                />
              ))}
            </>
          ))
        }
      </QueryResult>
    </Drawer>
  );
}
