/** A repository with a backlog and a scripted agent, for the tests and the benchmark of runs. */
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { createScriptedAgent, type Rule } from "./scripted-agent.ts";

export const formatBacklogTask = (id, fields = "", title = `Do ${id}`) =>
  `## ${id} - ${title}\n${fields}\n- **Acceptance criteria:**\n  - It is done\n`;

export const ACCEPTED = {
  verdict: "PASS",
  acceptance: [{ criterion_id: "AC-1", status: "PASS", evidence: "seen" }],
};

/** Rules under which every role succeeds. The implementer writes a file named after its working directory. */
const DEFAULT_RULES: Rule[] = [
  { when: "Role: planner", reply: "Write the file." },
  { when: "Role: plan_reviewer", reply: { verdict: "APPROVED" } },
  { when: "Role: implementer", shell: 'rm -f broken; echo done >"$(basename "$PWD").txt"' },
  { when: "Role: acceptance", reply: ACCEPTED },
  { when: "Role: triage", reply: { role: "INVESTIGATOR", question: "Why?" } },
  { when: "Role: diagnosis", reply: { findings: ["the file named broken is to blame"] } },
  { when: "Role: code_reviewer", reply: { verdict: "PASS" } },
  { when: "Role: doctor" },
];

export function createBacklogRepository(
  directory,
  { backlog = formatBacklogTask("A-1"), rules = [], config = {}, provider = "claude", files = {} } = {},
) {
  const [repo, bin] = ["repo", "agent"].map((name) => path.join(directory, name));
  for (const subdirectory of [path.join(repo, ".manager"), bin])
    fs.mkdirSync(subdirectory, { recursive: true });
  const agent = createScriptedAgent(bin, provider, [...rules, ...DEFAULT_RULES]);
  const runRepoGit = (...args) =>
    execFileSync("git", args, { cwd: repo, encoding: "utf8", stdio: "pipe" }).trim();
  const writeRepoFile = (name, content) =>
    fs.writeFileSync(
      path.join(repo, name),
      typeof content === "string" ? content : JSON.stringify(content, null, 2),
    );
  const programs = { claude_bin: agent.program, codex_bin: agent.program, agent_command: [agent.program] };
  const settings = { provider, ...programs, verification_commands: ["test ! -e broken"], ...config };
  const updateConfig = (overrides) =>
    writeRepoFile(".manager/config.json", Object.assign(settings, overrides));
  runRepoGit("init", "--initial-branch=main");
  fs.appendFileSync(path.join(repo, ".git/config"), "[user]\nname = test\nemail = test@example.com\n");
  for (const [name, content] of Object.entries({ "BACKLOG.md": backlog, ...files }))
    writeRepoFile(name, content);
  runRepoGit("add", "--all");
  runRepoGit("commit", "--message=Start");
  updateConfig({});
  return {
    repo,
    git: runRepoGit,
    write: writeRepoFile,
    configure: updateConfig,
    settings,
    calls: agent.calls,
    script: (overrides) => agent.script([...overrides, ...DEFAULT_RULES]),
    roles: () => agent.calls().map(({ prompt }) => /^Role: (\w+)/m.exec(prompt)?.[1]),
    merges: (branch) =>
      runRepoGit("log", "--first-parent", "--merges", "--reverse", "--format=%s", branch).match(
        /(?<=^Merge )[\w-]+/gm,
      ) ?? [],
  };
}
