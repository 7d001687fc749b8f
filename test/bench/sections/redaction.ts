import { redactCredentials } from "../../../src/platform/redaction/index.ts";
import { formatCount } from "../report.ts";
import type { Section } from "../section.ts";

const MAX_ALTERED_RATIO = 0.005;

export const redactionSection: Section = {
  name: "redaction",
  async run({ dataSets }) {
    const notes = dataSets.flatMap((dataSet) => dataSet.notes);
    const startTime = performance.now();
    const altered = notes.filter(({ topic, note }) =>
      [topic, note].some((text) => redactCredentials(text).text !== text),
    );
    const seconds = (performance.now() - startTime) / 1000;
    const alteredRatio = altered.length / notes.length;
    return {
      figures: [
        {
          name: "notes altered",
          unit: "share",
          harbor: alteredRatio,
          check: { target: `under ${MAX_ALTERED_RATIO * 100}%`, met: alteredRatio < MAX_ALTERED_RATIO },
        },
        { name: "redaction throughput", unit: "notes/s", harbor: notes.length / seconds },
      ],
      remarks: [`${formatCount(altered.length)} of ${formatCount(notes.length)} notes were altered.`],
    };
  },
};
