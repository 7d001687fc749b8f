/** The files that `eval init` writes: an evaluation that needs no model, whose candidate has a deliberate bug. */
const TITLES = [
  ["Hello World", "hello-world"],
  ["Release notes", "release-notes"],
  ["Ready, set, go", "ready-set-go"],
  ["What is new?", "what-is-new"],
  ["Tips & tricks", "tips-tricks"],
  ["Version 2.0", "version-2-0"],
  ["Input/output", "input-output"],
  ["Setup (Linux)", "setup-linux"],
  ["Warning: hot", "warning-hot"],
  ["Done!", "done"],
];

export const EXAMPLE_FILES: Record<string, string> = {
  ...Object.fromEntries(
    TITLES.flatMap(([title, slug]) => [
      [`dataset/${slug}/instruction.md`, `Make a URL slug of this title:\n${title}\n`],
      [`dataset/${slug}/task.toml`, `[metadata]\nexpected = "${slug}"\n\n[agent]\ntimeout_sec = 60\n`],
    ]),
  ),
  "candidate/candidate.yaml": `id: slugger
version: 1
# Reads the instruction from standard input and prints the answer.
command: node agent.mjs
`,
  "candidate/agent.mjs": `import { text } from "node:stream/consumers";

const title = (await text(process.stdin)).split("\\n").at(-1);
const words = title.toLowerCase().split(" ");
console.log(words.filter(Boolean).join("-"));
`,
  "evaluator/evaluator.yaml": `id: slug-check
version: 1
kind: script
command: node check.mjs
criteria:
  - id: url_safe
    label: It has only lowercase letters, digits and hyphens
  - id: exact
    label: It is the expected slug
`,
  "evaluator/check.mjs": `import { json } from "node:stream/consumers";

const { task, candidate_output } = await json(process.stdin);
const slug = candidate_output.trim();
const { expected } = task.metadata;
const criteria = [
  { id: "url_safe", score: Number(/^[a-z0-9-]+$/.test(slug)), reason: \`It answered \${slug}\` },
  { id: "exact", score: Number(slug === expected), reason: \`It answered \${slug} for \${expected}\` },
];
console.log(JSON.stringify({ criteria }));
`,
  "policy.yaml": `primary_metric: reward
min_improvement: 0.05
non_regression: [url_safe]
`,
  "ground-truth.yaml": `id: slugs
source:
  kind: model
  description: Model-labelled examples that come with Harbor
  independent: true
cases:
  - id: right
    instruction: "Make a URL slug of this title: Good news"
    metadata: { expected: good-news }
    output: good-news
    labels: { url_safe: 1, exact: 1 }
  - id: punctuation
    instruction: "Make a URL slug of this title: Why not?"
    metadata: { expected: why-not }
    output: why-not?
    labels: { url_safe: 0, exact: 0 }
`,
};
