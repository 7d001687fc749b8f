import { createBacklogRepository, formatBacklogTask } from "../../support/backlog.ts";
import { runNode } from "../node-process.ts";
import { checkLimit, logProgress } from "../report.ts";
import type { Section } from "../section.ts";
import { getMedian } from "../statistics.ts";

const TASK_COUNT = 12;
const FILE_COUNT = 200;
const SAMPLE_COUNT = 3;

export const runsSection: Section = {
  name: "runs",
  async run({ tempDirectory, harborScript }) {
    logProgress(`${SAMPLE_COUNT} runs of ${TASK_COUNT} tasks`);
    const backlog = Array.from({ length: TASK_COUNT }, (_, n) => formatBacklogTask(`T-${n + 1}`)).join("\n");
    const files = Object.fromEntries(
      Array.from({ length: FILE_COUNT }, (_, n) => [`${n}.txt`, `${n}\n`.repeat(100)]),
    );
    const durations = Array.from({ length: SAMPLE_COUNT }, () => {
      const { home, env } = tempDirectory.createUserHome();
      const { repo, merges } = createBacklogRepository(home, { backlog, files });
      const { ms, value } = runNode([harborScript, "run", "start", "--json"], { cwd: repo, env });
      const mergeCount = merges(JSON.parse(value).data[0].branch).length;
      if (mergeCount !== TASK_COUNT)
        throw new Error(`Expected ${TASK_COUNT} merges, got ${mergeCount}: ${value}`);
      return ms / TASK_COUNT;
    });
    const harbor = getMedian(durations);
    return {
      figures: [
        {
          name: "Overhead of a backlog run, per task",
          unit: "ms",
          harbor,
          check: checkLimit(1000, "ms", harbor),
        },
      ],
      remarks: [
        `Median of ${SAMPLE_COUNT} whole \`run start\` processes of ${TASK_COUNT} tasks, in a repository of ${FILE_COUNT} files. The agent is a script and the check is trivial; the time of both is included.`,
      ],
    };
  },
};
