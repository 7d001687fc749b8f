import { HarborHome, Ids, Rows } from "../harbor-home.ts";
import { formatCount, logProgress, type Metric } from "../report.ts";
import type { Section } from "../section.ts";

const SIZES = [100_000, 1_000_000];
const MIN_NOTES_PER_SECOND = 10_000;

function buildRateMetric(verb: string, size: number, ms: number): Metric {
  const harbor = size / (ms / 1000);
  return {
    name: `${verb}, ${formatCount(size)} notes (${(ms / 1000).toFixed(1)} s)`,
    unit: "notes/s",
    harbor,
    check: { target: `at least ${formatCount(MIN_NOTES_PER_SECOND)}`, met: harbor >= MIN_NOTES_PER_SECOND },
  };
}

export const bulkSection: Section = {
  name: "bulk",
  async run(context) {
    const metrics: Metric[] = [];
    for (const size of context.sizes ?? SIZES) {
      const file = context.tempDirectory.resolvePath("notes.jsonl");
      context.corpus.writeNotes(file, size);
      const home = new HarborHome(context);
      const { id } = context.corpus.getNote(size - 1);
      const IdsWithLastNote = Ids.refine((ids) => ids.includes(id));

      for (const [verb, args] of Object.entries({
        Import: ["import", file],
        Rebuild: ["rebuild"],
      })) {
        logProgress(`${args[0]} of ${formatCount(size)} notes`);
        metrics.push(buildRateMetric(verb, size, home.runCommand(args, Rows).ms));
        home.runCommand(["recall", id], IdsWithLastNote);
      }
    }
    return { figures: metrics, remarks: ["One process per measurement, including startup."] };
  },
};
