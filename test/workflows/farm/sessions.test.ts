import { expect, test, vi } from "vitest";
import { createTempHome } from "../../support/directories.ts";
import { execCliJson, expectRows, openTestLibrary, spawnCli } from "../../support/harbor.ts";
import { createHookRunner } from "../../support/hooks.ts";
import { connectMcpClient } from "../../support/mcp.ts";
import { readRecoverableText } from "../../support/plaintext.ts";

test("an MCP session grows a seed in few events, and its end reveals the same crop in any home", async () => {
  const crops = [];
  for (const harbor of [await openTestLibrary(), await openTestLibrary()]) {
    const { call, client } = await connectMcpClient(harbor.home, {
      name: "codex-mcp-client",
      env: { HARBOR_SESSION: "s1" },
    });
    for (let index = 0; index < 30; index++) await call("recall");
    const [{ session_crops }] = await expectRows(call("farm"));
    expect(session_crops).toEqual([expect.not.objectContaining({ species: expect.anything() })]);
    await client.close();
    const [farm] = await expectRows(harbor.farmStatus());
    expect(farm.session_crops).toMatchObject([
      { stage: "revealed", receipt: { source: "codex", tool_bucket: "10-50" } },
    ]);
    expect(farm.profile.coins).toBeGreaterThan(30);
    expect((await expectRows(harbor.log())).length).toBeLessThanOrEqual(3);
    crops.push([farm.session_crops[0].species, farm.session_crops[0].genome]);
  }
  expect(crops[0]).toEqual(crops[1]);
});

test("hooks plant a seed at the first tool call, and reveal it when the turn ends", async () => {
  const harbor = await openTestLibrary();
  const hook = createHookRunner(harbor.home, { client: "codex", model: "gpt-test" });
  const crops = async () => (await expectRows(harbor.farmStatus()))[0].session_crops;
  for (const tool_use_id of ["a", "b"]) await hook("tool", { tool_name: "Bash", tool_use_id });
  expect(await crops()).toMatchObject([{ stage: "seed" }]);
  await hook("stop");
  expect(await crops()).toMatchObject([
    { receipt: { source: "codex", model_family: "gpt", tool_bucket: "1-10" } },
  ]);
  expect(await expectRows(harbor.log())).toHaveLength(2);
});

const toAttributes = (values) =>
  Object.entries(values).map(([key, value]) => ({
    key,
    value: typeof value === "number" ? { intValue: String(value) } : { stringValue: value },
  }));
const createBatch = (service, records) => ({
  resourceLogs: [
    {
      resource: { attributes: toAttributes({ "service.name": service, "user.email": "zqmarked" }) },
      scopeLogs: [{ logRecords: records }],
    },
  ],
});
const createLogRecord = (index, values) => ({
  timeUnixNano: `${Date.now() - 1000 + index}000000`,
  body: { stringValue: "zqmarked" },
  attributes: toAttributes({ prompt: "zqmarked", ...values }),
});

test("the receiver counts usage once, stores no text, and rejects invalid requests", async () => {
  const home = createTempHome();
  const { output } = spawnCli(home, ["farm", "telemetry", "serve", "--json"]);
  await vi.waitFor(() => expect(output.stdout).toContain("\n"), { timeout: 20_000, interval: 10 });
  const [{ endpoint, token }] = JSON.parse(output.stdout).data;
  const postLogs = async (body, headers = {}) =>
    (
      await fetch(endpoint, {
        method: "POST",
        body: typeof body === "string" ? body : JSON.stringify(body),
        headers: { "content-type": "application/json", "x-harbor-receiver-token": token, ...headers },
      })
    ).status;
  const claude = createBatch("claude-code", [
    createLogRecord(0, { "event.name": "user_prompt", "session.id": "zqmarked-1" }),
    createLogRecord(1, {
      "event.name": "tool_decision",
      "session.id": "zqmarked-1",
      tool_name: "zqmarked",
      decision: "accept",
    }),
    createLogRecord(2, {
      "event.name": "api_request",
      "session.id": "zqmarked-1",
      model: "claude-zqmarked",
      input_tokens: 1000,
      cache_read_tokens: 20_000,
      output_tokens: 50,
    }),
    createLogRecord(3, { "event.name": "api_request", input_tokens: 5 }),
  ]);
  const codex = createBatch("codex", [
    {
      eventName: "event src/telemetry.rs:12",
      ...createLogRecord(0, {
        "event.name": "codex.sse_event",
        "conversation.id": "c",
        "event.kind": "response.completed",
        input_token_count: "7",
        output_token_count: "3",
      }),
    },
    createLogRecord(1, { "event.name": "codex.conversation_starts", "conversation.id": "d" }),
  ]);
  for (const body of [
    claude,
    codex,
    claude,
    createBatch("other", [{ body: { kvlistValue: { values: [] } } }]),
    {},
  ])
    expect(await postLogs(body)).toBe(200);
  const rejectedStatuses = [
    await postLogs(claude, { "x-harbor-receiver-token": "x" }),
    await postLogs("x", { "content-type": "application/x-protobuf" }),
    await postLogs("{"),
    await postLogs({ resourceLogs: 1 }),
    await postLogs(" ".repeat(3 << 20)),
  ];
  expect(rejectedStatuses).toEqual([401, 415, 400, 400, 413]);

  const event = JSON.stringify({
    event_id: "e",
    external_session_id: "d",
    event_type: "usage",
    output_tokens_delta: 100,
    metadata: { note: "zqmarked" },
  });
  for (const accepted of [1, 0])
    expect(await expectRows(execCliJson(home, ["farm", "event", event]))).toMatchObject([{ accepted }]);
  const [farm] = await expectRows(execCliJson(home, ["farm", "status"]));
  expect(farm.today_usage).toEqual({ input_tokens: 21_007, output_tokens: 153 });
  expect(farm.session_crops.map(({ stage }) => stage).sort()).toEqual(["revealed", "revealed", "seed"]);
  expect(farm.session_crops.at(-1).receipt).toMatchObject({
    model_family: "claude",
    input_token_bucket: "10k-100k",
    tool_bucket: "1-10",
  });
  expect(readRecoverableText(home)).not.toContain("zqmarked");
});
