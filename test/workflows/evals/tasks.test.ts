import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { createTempDirectory, writeFile } from "../../support/directories.ts";
import {
  execCli,
  execCliJson,
  expectError,
  expectRows,
  openTestLibrary,
  spawnCli,
} from "../../support/harbor.ts";
import { readRecoverableText } from "../../support/plaintext.ts";
import { createScriptedAgent } from "../../support/scripted-agent.ts";
import { buildJudgeFile, createEvalProject, createVerdict } from "./project.ts";

const SIX_TASKS = ["a", "b", "c", "d", "e", "f"];
const pollValue = (check) => expect.poll(check, { timeout: 30_000, interval: 20 });

test("promotes a better model, rejects a worse one, and refuses to compare different datasets", async () => {
  const { harbor, writeCandidate, writeEvalFile, runJob } = await createEvalProject(SIX_TASKS);
  writeCandidate('echo "$HARBOR_MODEL"');
  const [weak, strong] = [await runJob({ model: "0.25" }), await runJob({ model: "0.75" })];
  const compareJobs = (a, b) => harbor.evalCompare({ baseline: a.id, candidate: b.id });
  expect(await expectRows(compareJobs(weak, strong))).toMatchObject([
    {
      decision: "PROMOTE",
      gain: 0.5,
      interval: [0.5, 0.5],
      improved: 6,
      pairs: { 0: { baseline: 0.25, candidate: 0.75 } },
    },
  ]);
  expect(await expectRows(compareJobs(strong, weak))).toMatchObject([{ decision: "REJECT", regressed: 6 }]);
  expect(await execCli(harbor.home, ["eval", "compare", strong.id, weak.id])).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/^REJECT/),
  });
  expect(
    await expectError(harbor.evalCompare({ baseline: weak.id, candidate: strong.id, dir: "evls" })),
  ).toMatchObject({ code: "not_found" });
  expect(await expectRows(harbor.evalDoctor({ model: "0.75" }))).toMatchObject([
    { ready: true, baselines: [weak.id] },
  ]);
  const sql = `SELECT model, avg(reward) AS reward, (SELECT count(*) FROM eval_scores WHERE job_id = id) AS scores
    FROM eval_jobs JOIN eval_trials ON job_id = id GROUP BY id ORDER BY 1`;
  expect(await expectRows(harbor.query({ sql }))).toEqual([
    { model: "0.25", reward: 0.25, scores: 6 },
    { model: "0.75", reward: 0.75, scores: 6 },
  ]);

  writeEvalFile("dataset/c/instruction.md", "easier");
  expect(await expectError(harbor.evalRun())).toMatchObject({
    code: "conflict",
    message: expect.stringMatching(/snapshot: c$/),
  });
  expect(await expectRows(harbor.evalSnapshot())).toMatchObject([{ version: "2" }]);
  expect(await compareJobs(weak, await runJob({ model: "1" }))).toMatchObject({
    data: [{ decision: "REJECT", comparable: false, reasons: [{ code: "DATASET_MISMATCH" }] }],
    errors: [{ code: "refused" }],
  });
});

test("each failure mode has its own outcome, and none counts as a score of 0", async () => {
  const { harbor, writeCandidate, runJob, listTrials } = await createEvalProject(
    ["cheat", "crash", "fine", "hung", "junk", "slow"],
    {
      "dataset/cheat/tests/test.sh": "true",
      "dataset/hung/tests/test.sh": "sleep 30",
      "dataset/hung/task.toml": "[verifier]\ntimeout_sec = 0.1",
      "dataset/slow/task.toml": "[agent]\ntimeout_sec = 0.1",
    },
  );
  writeCandidate(`case $task in
    cheat) echo 1 > "$HARBOR_VERIFIER_LOG_DIR/reward.txt";; crash) exit 3;;
    fine) test -e "$HARBOR_TESTS_DIR/test.sh" && echo 1 || echo 0.5; rm -r ../logs;;
    junk) echo great;; slow) sleep 30;; esac`);
  const job = await runJob();
  expect(Object.fromEntries((await listTrials(job.id)).map(({ task, outcome }) => [task, outcome]))).toEqual({
    cheat: "no_reward",
    crash: "agent_failed",
    fine: "scored",
    hung: "evaluator_failed",
    junk: "no_reward",
    slow: "timeout",
  });
  expect(job.metrics).toEqual({ reward: 0.5 });
  expect(await expectRows(harbor.evalPropose({ job: job.id }))).toMatchObject([
    { subject: "no_reward", affected_trials: [1, 5] },
  ]);
});

test("repeats run in new directories, from a snapshot, with at most `parallel` at once", async () => {
  const { cwd, writeCandidate, runJob, listTrials } = await createEvalProject(["a", "b"], {
    "dataset/a/environment/start": "",
  });
  const log = path.join(cwd, "log");
  writeCandidate(`echo in >> '${log}'; echo 'echo 9' > '${cwd}/evals/candidate/agent.sh'; sleep 0.05; echo out >> '${log}'
    ls | wc -l; touch left-behind`);
  const job = await runJob({ repeats: 3, parallel: 2 });
  expect(
    (await listTrials(job.id))
      .map(({ task, repeat, metrics }) => `${task}${repeat}=${metrics.reward}`)
      .join(),
  ).toBe("a1=1,a2=1,a3=1,b1=0,b2=0,b3=0");
  expect(fs.readFileSync(log, "utf8")).not.toMatch(/in\nin\nin/);
});

test("a command candidate runs with Harbor's hooks disabled", async () => {
  const { writeCandidate, runJob, listTrials } = await createEvalProject(["a"]);
  writeCandidate('[ "$HARBOR_HOOKS" = off ] && echo 1');
  expect(await listTrials((await runJob()).id)).toMatchObject([{ metrics: { reward: 1 } }]);
});

test("runs an agent as candidate, and distinguishes a judge's invalid reply, abstention and failure", async () => {
  const secret = "plum-orchard-window";
  const judge = createScriptedAgent(createTempDirectory(), "command", [
    { when: '"text":"good"', reply: `My verdict:\n${JSON.stringify(createVerdict({ right: 0.5 }))}` },
    { when: '"text":"junk"', reply: "Looks fine to me!" },
    { when: '"text":"range"', reply: createVerdict({ right: 7 }) },
    { when: '"text":"thin"', reply: createVerdict({ right: "insufficient-evidence" }) },
    { when: '"text":"uncited"', reply: createVerdict({ right: 1 }, "nowhere") },
    { error: "overloaded" },
  ]);
  const agent = createScriptedAgent(createTempDirectory(), "claude", [{ reply: `done with ${secret}` }]);
  const { harbor, runJob, listTrials, readEvidence } = await createEvalProject(
    ["down", "good", "junk", "range", "thin", "uncited"],
    {
      "candidate/candidate.yaml": JSON.stringify({
        id: "c",
        agent: "claude",
        command: [agent.program],
        model: "m1",
      }),
      "candidate/prompt.md": "Be brief.",
      "evaluator/evaluator.yaml": buildJudgeFile(judge.program),
    },
  );
  await expectRows(harbor.auth({ name: "shop", secret, host: ["shop.example.com"] }));
  const { id, criteria } = await runJob();
  expect(criteria).toEqual(["right"]);
  expect((await listTrials(id)).map(({ outcome }) => outcome).join(" ")).toBe(
    "evaluator_failed scored invalid_verdict invalid_verdict unscored invalid_verdict",
  );
  expect(agent.calls()[0]).toMatchObject({
    prompt: expect.stringMatching(/^Be brief\.\n\n\w+$/),
    args: expect.arrayContaining(["m1"]),
  });
  expect((await readEvidence(id, 2)).output).toBe("done with [REDACTED:shop]");
  expect(JSON.stringify(judge.calls()) + readRecoverableText(harbor.home)).not.toContain(secret);
});

test("quick reports the wiring and no score", async () => {
  const { harbor, writeCandidate } = await createEvalProject(["a"]);
  const [job] = await expectRows(harbor.evalQuick());
  expect([job.wiring, job.metrics]).toEqual(["ok", {}]);
  writeCandidate("exit 4");
  expect(await harbor.evalQuick()).toMatchObject({
    data: [{ wiring: "broken" }],
    errors: [{ message: "The candidate exited with code 4" }],
  });
});

test("meta detects a judge that passes everything, and never sends it a label", async () => {
  const judge = createScriptedAgent(createTempDirectory(), "command", [
    { reply: createVerdict({ right: 1 }) },
  ]);
  const cases = [1, 0].map((right) => ({
    id: `labelled-${right}`,
    instruction: "Add",
    output: "4",
    labels: { right },
  }));
  const source = { kind: "programmatic", description: "sums", independent: true };
  const truth = JSON.stringify({ id: "t", source, cases });
  const { cwd, harbor, writeEvalFile } = await createEvalProject(["a"], {
    "evaluator/evaluator.yaml": buildJudgeFile(judge.program),
    "ground-truth.yaml": truth,
  });
  expect(await execCliJson(harbor.home, ["eval", "meta", "--repeats", "2"], { cwd })).toMatchObject({
    code: 3,
    data: [{ reliable: false, esf: 0, sce: 0.5, rcr: 1, disagreed: 2 }],
  });
  expect(JSON.stringify(judge.calls())).not.toContain("labelled");
  expect(
    await expectError(harbor.evalMeta({ truth: writeEvalFile("evaluator/truth.yaml", truth) })),
  ).toMatchObject({
    code: "refused",
  });
});

test.for([
  ["dataset/a/task.toml", "[agent]\ntimeout_sec = soon", /task.toml line 2/],
  ["dataset/a/task.toml", '[metadata]\napi_key = "x"', /metadata.api_key/],
  ["dataset/b/instruction.md", " A\r\n", /duplicates the task a/],
  ["dataset/b/notes.txt", "", /instruction.md is missing/],
  ["candidate/.env", "A=1", /must not contain credentials/],
  ["candidate/candidate.yaml", "id: c\ncomand: x", /line 2: comand/],
  ["candidate/candidate.yaml", "id: c\ncommand: /no/such/program", /not installed/],
  ["policy.yaml", "primary_direction: maximize\nmetric_directions: { reward: minimize }", /contradicts/],
  ["policy.yaml", "confidence: 0.5", /confidence/],
])("doctor reports the error in %s (%#)", async ([file, text, message]) => {
  const { harbor, writeEvalFile } = await createEvalProject(["a"]);
  writeEvalFile(file, text);
  const { data, errors } = await harbor.evalDoctor();
  expect(data[0].findings[0]).toMatchObject({ level: "error", message: expect.stringMatching(message) });
  expect(errors).toHaveLength(1);
});

test("doctor warns of tests that were saved with CRLF", async () => {
  const { harbor } = await createEvalProject(["a"], { "dataset/a/tests/test.sh": "true\r\n" });
  expect((await expectRows(harbor.evalDoctor()))[0].findings.map(({ code }) => code)).toContain(
    "CRLF_SCRIPT",
  );
});

test("uses one Docker container per trial, and runs nothing on the host if Docker is unavailable", async () => {
  const { cwd, harbor, writeCandidate, runJob } = await createEvalProject(["a"], {
    "dataset/a/environment/Dockerfile": "FROM scratch",
  });
  writeCandidate(`touch '${cwd}/ran'`);
  const writeDockerStub = (script) =>
    fs.chmodSync(writeFile(cwd, "bin/docker", `#!/bin/sh\ncd '${cwd}'\n${script}`), 0o755);
  writeDockerStub("echo no daemon >&2; exit 1");
  vi.stubEnv("PATH", `${cwd}/bin${path.delimiter}${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await expectError(harbor.evalRun({ docker: true }))).toMatchObject({
    message: expect.stringContaining("no daemon"),
  });

  writeDockerStub(`echo "$*" >> calls
    for arg; do case $arg in
      --volume=*:/logs) folder=\${arg#*=}; echo "\${folder%:*}" > logs;;
      /harbor/tests/test.sh) echo 1 > "$(cat logs)/verifier/reward.txt";;
    esac; done; echo stand-in`);
  expect(await runJob({ docker: true })).toMatchObject({
    environment: "docker stand-in",
    metrics: { reward: 1 },
  });
  const calls = fs.readFileSync(path.join(cwd, "calls"), "utf8");
  expect(calls.match(/^\w+/gm).join(" ")).toBe("version build run exec exec rm");
  expect(calls).toContain("sh /harbor/candidate/agent.sh");
  expect(fs.existsSync(path.join(cwd, "ran"))).toBe(false);
});

test("a killed job leaves no working directory, keeps its trials and resumes, and a cancelled one records no failure", async () => {
  const { cwd, harbor, writeCandidate, listTrials } = await createEvalProject(["a", "b"]);
  writeCandidate(`echo $task >> '${cwd}/ran'; test $task = a || test -e '${cwd}/go' || sleep 30; echo 1`);
  const readStartedTasks = () => fs.readFileSync(path.join(cwd, "ran"), "utf8").replaceAll("\n", "");
  const getNewestJob = async () => (await expectRows(harbor.evalList()))[0];
  const { child, done } = spawnCli(harbor.home, ["eval", "run", "--parallel", "1"], {
    cwd,
    env: { TMPDIR: cwd },
  });
  await pollValue(readStartedTasks).toBe("ab");
  const { id: job } = await getNewestJob();
  expect(await expectError(harbor.evalResume({ job }))).toMatchObject({ code: "conflict" });
  child.kill("SIGKILL");
  await done;
  expect(await getNewestJob()).toMatchObject({ status: "interrupted", done: 1 });
  const scratch = fs.readFileSync(path.join(harbor.home, "evals", job, "scratch"), "utf8");
  expect(path.dirname(scratch)).toBe(cwd);
  await pollValue(() => fs.existsSync(scratch)).toBe(false);

  // Simulates the files left after power loss.
  writeFile(scratch, "cache/secret", "in clear");
  fs.chmodSync(path.join(scratch, "cache"), 0o500);
  const resumed = execCliJson(harbor.home, ["eval", "resume", job]);
  await pollValue(readStartedTasks).toBe("abb");
  expect(fs.existsSync(scratch)).toBe(false);
  await expectRows(harbor.evalCancel({ job }));
  expect(await resumed).toMatchObject({ code: 3, data: [{ status: "cancelled" }] });
  expect(await listTrials(job)).toMatchObject([{ task: "a", outcome: "scored" }]);
});

test("a reference resolves in another instance, rejects a modified mask, and reports deleted evidence", async () => {
  const { harbor, runJob } = await createEvalProject(["a", "b", "c"]);
  const [{ id: job }, other] = [await runJob(), await runJob()];
  const [{ token }] = await expectRows(harbor.evalReference({ job, trials: ["3", "1"] }));
  const reopened = await openTestLibrary({ home: harbor.home });
  expect(await expectRows(reopened.evalResolve({ token }))).toMatchObject([
    { evidence_changed: false, trials: [{ task: "a" }, { task: "c" }] },
  ]);
  expect(await expectError(reopened.evalResolve({ token: token.replace("_5_", "_7_") }))).toMatchObject({
    code: "conflict",
  });
  expect(await expectRows(harbor.evalPrune({ job }))).toMatchObject([{ pruned: 3 }]);
  expect(await expectRows(reopened.evalResolve({ token }))).toMatchObject([
    { evidence_changed: true, chosen: 2 },
  ]);
  expect(await expectRows(reopened.evalTrial({ job: other.id, trial: 1 }))).toMatchObject([
    { evidence: { output: "1\n" } },
  ]);
});

test("the manual's example runs as written", async () => {
  const manual = fs.readFileSync(path.join(import.meta.dirname, "../../../docs/guide/evals.md"), "utf8");
  const [cwd, home, jobs] = [createTempDirectory(), createTempDirectory(), {}];
  let lastOutput = "";
  for (const line of /```sh\n(.*?)\n```/s.exec(manual)[1].split("\n")) {
    const [, from, to] = /^# .*replace (.+) with (.+)$/.exec(line) ?? [];
    const agent = path.join(cwd, "evals/candidate/agent.mjs");
    if (from) fs.writeFileSync(agent, fs.readFileSync(agent, "utf8").replace(from, to));
    else {
      const args = line
        .replace(/<(\w+)>/g, (_, name) => jobs[name])
        .split(" ")
        .slice(1);
      const { code, stdout } = await execCli(home, args, { cwd });
      expect(code).toBe(0);
      if (args[1] === "run") [jobs[args.at(-1)]] = /job_\w+/.exec(stdout);
      lastOutput = stdout;
    }
  }
  expect(lastOutput).toContain(/```text\n(.*?)\n```/s.exec(manual)[1]);
});

test("reports why a reward.json is invalid", async () => {
  const rewards = {
    a: '{"reward": NaN}',
    b: '{"reward": "1"}',
    c: '{"completion": 1}',
    d: '{"pass rate": 1}',
  };
  const files = Object.entries(rewards).map(([task, text]) => [
    `dataset/${task}/tests/test.sh`,
    `echo '${text}' > "$HARBOR_VERIFIER_LOG_DIR/reward.json"`,
  ]);
  const { runJob, readEvidence } = await createEvalProject(Object.keys(rewards), Object.fromEntries(files));
  const { id } = await runJob();
  for (const [index, cause] of [
    /not JSON/,
    /reward": it must be a number/,
    /built-in/,
    /pass rate": it must map names/,
  ].entries())
    expect((await readEvidence(id, index + 1)).problem).toMatch(cause);
});

test("reports the size limit for an oversized reward.json", async () => {
  const script = `printf '{"reward": 1%20000s}' '' > "$HARBOR_VERIFIER_LOG_DIR/reward.json"`;
  const { runJob, readEvidence } = await createEvalProject(["a"], { "dataset/a/tests/test.sh": script });
  const { id } = await runJob();
  expect((await readEvidence(id, 1)).problem).toContain("reward.json must be at most 16 KiB");
});

test("evalRun with detach returns before the job ends, also with upkeep disabled", async () => {
  const signalFile = path.join(createTempDirectory(), "continue");
  const script = `for i in $(seq 100); do test -e '${signalFile}' && break; sleep 0.05; done
echo 1 > "$HARBOR_VERIFIER_LOG_DIR/reward.txt"`;
  const { harbor } = await createEvalProject(["a"], { "dataset/a/tests/test.sh": script });
  const [{ id, status }] = await expectRows(harbor.evalRun({ detach: true }));
  fs.writeFileSync(signalFile, "");
  expect(status).not.toBe("completed");
  await expect
    .poll(async () => (await expectRows(harbor.evalShow({ job: id })))[0].status, { timeout: 30_000 })
    .toBe("completed");
});
