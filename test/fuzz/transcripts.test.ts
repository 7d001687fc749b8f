/** For any transcript, malformed lines are counted and the remaining lines produce a size-limited record. */
import { expect, test } from "vitest";
import { prepareDiagnosis, readTranscript } from "../../src/workflows/evals/transcripts/index.ts";
import { createTempDirectory, writeFile } from "../support/directories.ts";
import { checkMutants } from "../support/mutants.ts";
import {
  createAssistantLine,
  createCodexEvent,
  createCodexItem,
  createToolResultLine,
  createToolUseLine,
  createUserLine,
  formatClaudeTranscript,
  formatCodexTranscript,
} from "../workflows/evals/transcripts.ts";

const CLAUDE_CODE = formatClaudeTranscript("session-one", "/project", [
  { type: "summary" },
  createUserLine("Fix it<system-reminder>injected</system-reminder>", { parentUuid: null }),
  createToolUseLine("t", { command: "npm test", env: [{ password: "two words" }] }),
  createToolResultLine("t", [{ type: "text", text: "2 failed" }], true),
  createUserLine("Try again", { parentUuid: "u1", isSidechain: false }),
  createAssistantLine("All pass."),
  createAssistantLine("", { message: { model: "x".repeat(5000), content: [] } }),
]);

const CODEX = formatCodexTranscript({ id: "session-two", cwd: "/project", source: "cli" }, [
  createCodexEvent("task_started"),
  createCodexEvent("user_message", { message: "Build it" }),
  createCodexItem("function_call", { call_id: "c", name: "shell", arguments: '{"command":["make"]}' }),
  createCodexItem("function_call_output", {
    call_id: "c",
    output: '{"output":"no rule","metadata":{"exit_code":2}}',
  }),
  createCodexEvent("item_completed", {
    item: { type: "AgentMessage", content: [{ type: "text", text: "No." }] },
  }),
  createCodexEvent("task_complete"),
]);

function isMalformed(line: string) {
  try {
    return typeof JSON.parse(line.trim()).type !== "string";
  } catch {
    return line.trim() !== "";
  }
}

test.each([
  ["claude-code", CLAUDE_CODE],
  ["codex", CODEX],
])("%s", async (client, validInput) => {
  const [directory, redactText] = [createTempDirectory(), (text) => text];
  const parseBytes = (bytes) =>
    readTranscript({ client, file: writeFile(directory, "s.jsonl", bytes) }, redactText);
  expect(await parseBytes(validInput)).toMatchObject({
    skippedLines: 0,
    session: { counts: { assistant: 1, tool: 1 } },
  });
  await checkMutants(validInput, async (mutant) => {
    const transcript = await parseBytes(mutant);
    expect(transcript.skippedLines).toBeGreaterThanOrEqual(
      mutant.toString().split("\n").filter(isMalformed).length,
    );
    for (const { text, result = "" } of transcript.session.buildRecord().steps) {
      expect(text.length).toBeLessThanOrEqual(4000);
      expect(result.length).toBeLessThanOrEqual(800);
    }
    const { terms } = prepareDiagnosis({ judge: { command: [process.execPath] } }, [transcript], redactText);
    expect(JSON.stringify(terms).length).toBeLessThan(2000);
  });
});
