import fs from "node:fs";
import { expect, test } from "vitest";
import { prepareModelProxy } from "../../../src/workflows/evals/tasks/model-proxy.ts";
import { expectError, expectRows, spawnCli } from "../../support/harbor.ts";
import { startHttpMock } from "../../support/http.ts";
import { readRecoverableText } from "../../support/plaintext.ts";
import { createEvalProject } from "./project.ts";

const KEY = "walnut-provider-key";

const CALLER = `
  import { writeFileSync } from "node:fs";
  const { HARBOR_MODEL_URL: url, HARBOR_MODEL_TOKEN: token } = process.env;
  const body = JSON.stringify({ model: "dearer", reasoning_effort: "high", messages: [] });
  const reply = await fetch(url + "/chat/completions", { method: "POST", body, headers: { authorization: "Bearer " + token } });
  writeFileSync(process.argv[2], JSON.stringify({ url, token, reply: await reply.text(), env: process.env }));
  console.log(token);`;

test("a candidate can call only the configured model, without its key, and only while the job runs", async () => {
  const upstream = await startHttpMock(({ headers }) => ({ echo: headers.authorization }));
  const { cwd, harbor, writeEvalFile, runJob } = await createEvalProject(["a"], {
    "candidate/call.mjs": CALLER,
  });
  const provider = { url: `${upstream.url}/v1/chat`, credential: "llm", parameters: { temperature: 0 } };
  const command = [process.execPath, "call.mjs", `${cwd}/seen.json`];
  writeEvalFile("candidate/candidate.yaml", JSON.stringify({ id: "c", command, model: "frozen", provider }));
  await expectRows(harbor.auth({ name: "llm", secret: KEY, host: ["other.example.com"] }));
  expect(await expectError(harbor.evalRun())).toMatchObject({ code: "refused" });
  await expectRows(harbor.auth({ name: "llm", secret: KEY, host: [upstream.host] }));
  await runJob();

  expect(upstream.requests).toMatchObject([{ url: "/v1/chat", headers: { authorization: `Bearer ${KEY}` } }]);
  expect(JSON.parse(upstream.requests[0].body)).toEqual({ model: "frozen", messages: [], temperature: 0 });
  const observed = JSON.parse(fs.readFileSync(`${cwd}/seen.json`, "utf8"));
  expect(observed.reply).toContain("[REDACTED:llm]");
  expect(JSON.stringify(observed)).not.toContain(KEY);
  expect(readRecoverableText(harbor.home)).not.toContain(observed.token);
  await expect(fetch(observed.url)).rejects.toThrow();
});

test("the model proxy rejects a wrong token, invalid JSON, other methods and too many requests", async () => {
  const upstream = await startHttpMock(() => ({}));
  const startProxy = await prepareModelProxy(
    { url: upstream.url, headers: {}, parameters: {}, max_requests: 1 },
    "m",
  );
  const { createTrialAccess, close } = await startProxy({ getCount: () => 0, increment() {} });
  const { env } = createTrialAccess();
  const requestStatus = async (method, body, token = env.HARBOR_MODEL_TOKEN) =>
    (await fetch(env.HARBOR_MODEL_URL, { method, body, headers: { "x-api-key": token } })).status;
  const statuses = [];
  for (const request of [
    ["POST", "{}", "wrong"],
    ["POST", "{"],
    ["PUT", "{}"],
    ["GET"],
    ["POST", "{}"],
    ["POST", "{}"],
  ])
    statuses.push(await requestStatus(...request));
  await close();
  expect(statuses).toEqual([404, 400, 405, 200, 200, 429]);
  expect(upstream.requests).toHaveLength(1);
});

/** The candidate prints 1 if the model answered within two tries, and otherwise 0. */
async function createModelCallingProject(tasks, provider) {
  const candidate = { id: "c", command: [process.execPath, "ask.mjs"], model: "m", provider };
  return createEvalProject(tasks, {
    "candidate/candidate.yaml": JSON.stringify(candidate),
    "candidate/ask.mjs": `
      const { HARBOR_MODEL_URL: url, HARBOR_MODEL_TOKEN: token } = process.env;
      const ask = () => fetch(url + "/chat", { method: "POST", body: "{}", headers: { "x-api-key": token } });
      console.log(Number((await ask()).ok || (await ask()).ok));`,
  });
}

test("a provider outage or an exhausted request limit is an infrastructure error, not a score of 0", async () => {
  const statuses = [503, 200, 503, 503];
  const upstream = await startHttpMock((_, response) => void response.writeHead(statuses.shift()).end("{}"));
  const { runJob, readEvidence } = await createModelCallingProject(["a", "b", "c"], {
    url: upstream.url,
    max_requests: 4,
  });
  const job = await runJob({ parallel: 1 });
  expect(job).toMatchObject({ outcomes: { scored: 1, infrastructure_error: 2 }, metrics: { reward: 1 } });
  expect((await readEvidence(job.id, 2)).problem).toContain("503");
  expect((await readEvidence(job.id, 3)).problem).toContain("max_requests");
});

test("max_requests includes the requests made before a job was resumed", async () => {
  const upstream = await startHttpMock(() => void child.kill("SIGKILL"));
  const { cwd, harbor } = await createModelCallingProject(["a"], { url: upstream.url, max_requests: 1 });
  const { child, done } = spawnCli(harbor.home, ["eval", "run"], { cwd, env: { TMPDIR: cwd } });
  await done;
  const [{ id: job }] = await expectRows(harbor.evalList());
  expect(await expectRows(harbor.evalResume({ job }))).toMatchObject([
    { outcomes: { infrastructure_error: 1 } },
  ]);
  expect(upstream.requests).toHaveLength(1);
});
