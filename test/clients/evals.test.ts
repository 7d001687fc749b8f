import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createVerdict } from "../workflows/evals/project.ts";
import { createSandbox } from "./support/sandbox.ts";

const LIBRARY = new URL("../../dist/index.js", import.meta.url).href;
const NOTE = "The tide table is cached for six hours";
const RUBRIC = ["goal_progress", "execution_reliability", "evidence_alignment", "interaction_quality"];
const VERDICT = createVerdict(Object.fromEntries(RUBRIC.map((id) => [id, 1])), "s1");
const RECORD_HEADING = "The record, as one line of JSON:\n";

/** Claude Code writes no end marker, so its session is finished only after five idle minutes. */
function backdateClaudeTranscripts(home) {
  for (const name of fs.globSync(".claude/projects/*/*.jsonl", { cwd: home })) {
    const file = path.join(home, name);
    fs.writeFileSync(file, fs.readFileSync(file, "utf8").replaceAll(/(?<="timestamp":")\d{4}/g, "2024"));
  }
}

function parseJudgeRecord({ text }) {
  let record;
  JSON.parse(text, (_key, value) => {
    if (typeof value === "string" && value.includes(RECORD_HEADING))
      record = JSON.parse(value.split(RECORD_HEADING)[1].split("\n")[0]);
    return value;
  });
  return record;
}

test.each(["claude-code", "codex"])(
  "%s's transcript is read whole, and its judge gets the failed command and no brief",
  async (client) => {
    const { exec, execHarbor, home, model, runTurn } = await createSandbox();
    await execHarbor("setup", client);
    await execHarbor("remember", "tides", NOTE);
    const commands = ["echo first", "echo second; exit 3", "echo third"];
    const { requests } = await runTurn(client, [...commands.map((shell) => ({ shell })), { text: "Done." }]);
    expect(requests[0].text).toContain(NOTE);
    backdateClaudeTranscripts(home);

    const judgeRequests = [];
    model.respond = (request) => {
      judgeRequests.push(request);
      return { text: JSON.stringify(VERDICT) };
    };
    model.respondWithoutTools = model.respond;
    const [{ token, sessions }] = await execHarbor("eval", "sessions", "--preview");
    expect(sessions).toMatchObject([{ client, requests: 1, answers: 1, tool_calls: 3, skipped_lines: 0 }]);
    // The library approves the job, because the CLI requires a terminal. Without upkeep, the job runs in that process.
    const script = `await using harbor = await (await import(process.argv[1])).openHarbor({ upkeep: false });
      await harbor.evalApprove({ token: process.argv[2] });
      console.log(JSON.stringify(await harbor.evalStart({ token: process.argv[2] })));`;
    const { stdout, stderr } = await exec("node", ["--input-type=module", "-e", script, LIBRARY, token]);
    expect(JSON.parse(stdout || "{}").data, stdout + stderr).toMatchObject([{ outcomes: { scored: 1 } }]);
    expect(judgeRequests).toHaveLength(1);
    expect(judgeRequests[0].text).not.toContain(NOTE);
    const toolSteps = parseJudgeRecord(judgeRequests[0]).steps.filter(({ role }) => role === "tool");
    expect(toolSteps.map(({ failed = false }) => failed)).toEqual([false, true, false]);
  },
);
