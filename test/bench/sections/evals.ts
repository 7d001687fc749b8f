import { appendFileSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { measurePromotionRate } from "../../workflows/evals/simulation.ts";
import {
  createAssistantLine,
  createToolResultLine,
  createToolUseLine,
  createUserLine,
  formatClaudeTranscript,
  getClaudePath,
} from "../../workflows/evals/transcripts.ts";
import { runNode } from "../node-process.ts";
import { formatCount, logProgress, type Metric } from "../report.ts";
import type { BenchmarkContext, Section } from "../section.ts";

const ROUNDS = 4000;
const DESIGNS = [
  { tasks: 6, repeats: 1, scores: "continuous" },
  { tasks: 10, repeats: 3, scores: "binary" },
  { tasks: 30, repeats: 3, scores: "binary" },
  { tasks: 30, repeats: 1, scores: "continuous" },
];

function simulatePromotionRates(design: (typeof DESIGNS)[number]): Metric[] {
  const name = `${design.tasks} tasks × ${design.repeats}, ${design.scores}`;
  const [equal, better] = [0, 0.2].map((edge) => measurePromotionRate({ ...design, edge, rounds: ROUNDS }));
  const check = { target: "at most 0.05", met: equal <= 0.05 };
  return [
    { name: `Equal candidate promoted, ${name}`, unit: "share", harbor: equal, check },
    { name: `Better by 0.2 and promoted, ${name}`, unit: "share", harbor: better },
  ];
}

function measurePreview({ tempDirectory, harborScript }: BenchmarkContext, megabytes: number): Metric[] {
  const { cwd, env } = tempDirectory.createUserHome();
  const [userHome, probeScript, peakMemoryFile] = ["user", "probe.cjs", "peak"].map((name) =>
    tempDirectory.resolvePath(name),
  );
  const file = join(userHome, getClaudePath("s"));
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, formatClaudeTranscript("s", cwd, [createUserLine("Fix the build")]));
  const rounds = [1, 10, 100, 2000].flatMap((lines) => [
    createToolUseLine("t", { command: "npm test" }),
    createToolResultLine("t", "ok 12 - the token is refreshed in time\n".repeat(lines)),
    createAssistantLine("That passes, so the fault is elsewhere."),
  ]);
  for (let first = 1; statSync(file).size < megabytes * 1e6; first += rounds.length)
    appendFileSync(file, formatClaudeTranscript("s", cwd, rounds, first));
  const report = `require("node:fs").writeFileSync(${JSON.stringify(peakMemoryFile)}, String(process.resourceUsage().maxRSS))`;
  writeFileSync(probeScript, `process.on("exit", () => ${report})`);
  const homes = { CLAUDE_CONFIG_DIR: join(userHome, ".claude"), CODEX_HOME: join(userHome, ".codex") };
  const args = [
    "--require",
    probeScript,
    harborScript,
    "eval",
    "sessions",
    "--preview",
    "--judge-command",
    "node",
  ];
  const { ms } = runNode(args, { cwd, env: { ...env, ...homes } });
  rmSync(file);
  return [
    {
      name: `Preview of ${megabytes} MB, peak memory`,
      unit: "MB",
      harbor: Number(readFileSync(peakMemoryFile, "utf8")) / 1024,
    },
    { name: `Preview of ${megabytes} MB`, unit: "s", harbor: ms / 1000 },
  ];
}

export const evalsSection: Section = {
  name: "evals",
  async run(context) {
    logProgress("simulating the promotion gate and previewing large transcripts");
    return {
      figures: [
        ...DESIGNS.flatMap(simulatePromotionRates),
        ...[1, 100, 400].flatMap((size) => measurePreview(context, size)),
      ],
      remarks: [`${formatCount(ROUNDS)} seeded comparisons per rate, under the default policy.`],
    };
  },
};
