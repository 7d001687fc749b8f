import { expect, test } from "vitest";
import { createSandbox, MAIN_CLIENTS } from "./support/sandbox.ts";

const HANDOVER_REQUEST = "nothing from this conversation is saved yet";
const NOTE = "The tide table is cached for six hours";
const ANSWER = { text: "The answer is 42." };

async function createPreparedSandbox(client) {
  const sandbox = await createSandbox();
  await sandbox.execHarbor("setup", client);
  await sandbox.execHarbor("remember", "tides", NOTE);
  return sandbox;
}

test.each(MAIN_CLIENTS)(
  "%s keeps its answer after 10 calls, and gets the handover request as context",
  async (client) => {
    const { runTurn } = await createPreparedSandbox(client);
    const calls = Array.from({ length: 10 }, (_, index) => ({ shell: `echo step${index}` }));
    const { answer, requests } = await runTurn(client, [...calls, ANSWER]);
    expect(answer).toBe(ANSWER.text);
    expect(requests.map(({ text }) => text.includes(HANDOVER_REQUEST))).toEqual([
      ...Array(10).fill(false),
      true,
    ]);
  },
);

test.each(MAIN_CLIENTS)(
  "%s keeps its answer after a commit, and gets the summary request as context",
  async (client) => {
    const { execHarbor, runTurn } = await createPreparedSandbox(client);
    const [{ id }] = await execHarbor("feature", "start", "Tide tables");
    const { answer, requests } = await runTurn(client, [
      { shell: "git commit --allow-empty -m tides" },
      ANSWER,
    ]);
    expect([answer, requests.length]).toEqual([ANSWER.text, 2]);
    expect(requests[0].text).toContain("Call harbor_recall before you investigate");
    expect(requests[1].text).toContain(`If they belong to the feature ${id}`);
  },
);

test("Codex gets the brief again after a compaction", async () => {
  const { execHarbor, model, runTurn } = await createPreparedSandbox("codex");
  const laterNote = "Spring tides were added during the session";
  model.respond = async () => {
    if (model.requests.length === 1) await execHarbor("remember", "tides", laterNote);
  };
  const steps = [{ shell: "echo large", inputTokens: 50_000 }, { text: "A summary." }, ANSWER];
  const { answer, requests } = await runTurn("codex", steps, {
    args: ["-c", "model_auto_compact_token_limit=20000"],
  });
  expect(answer).toBe(ANSWER.text);
  expect(requests.map(({ text }) => text.includes(laterNote))).toEqual([false, false, true]);
});

test("Claude Code gets the brief again after /compact", async () => {
  const { execHarbor, runTurn } = await createPreparedSandbox("claude-code");
  await runTurn("claude-code", [{ shell: "echo first" }, ANSWER]);
  await runTurn("claude-code", [{ text: "<summary>A summary.</summary>" }], {
    prompt: "/compact",
    args: ["--continue"],
  });
  // Without hooks, only the compacted transcript can contain the brief.
  await execHarbor("setup", "--undo");
  const { requests } = await runTurn("claude-code", [ANSWER], { args: ["--continue"] });
  expect(requests[0].text).not.toContain("echo first");
  expect(requests[0].text).toContain(NOTE);
});

test("Gemini CLI gets the brief after /clear", async () => {
  const { exec, model } = await createPreparedSandbox("gemini-cli");
  model.steps = [ANSWER];
  // /clear exists only in the terminal UI, so tmux types it.
  const script = `
    wait_for() { for _ in $(seq 120); do tmux capture-pane -p | grep -q "$1" && return; sleep 0.5; done; tmux capture-pane -p; exit 1; }
    submit() { tmux send-keys -l "$1"; sleep 2; tmux send-keys Enter; }
    tmux new-session -d -x 160 -y 50 'gemini -m gemini-2.5-pro'
    wait_for 'Type your message'
    sleep 3; submit /clear; sleep 5
    submit 'What is next?'
    wait_for 'is 42'`;
  const { code, stdout, stderr } = await exec("bash", ["-c", script], { env: { LANG: "C.UTF-8" } });
  expect(code, stdout + stderr).toBe(0);
  expect(model.requests[0].text.split(NOTE)).toHaveLength(2);
});
