import { spawn } from "node:child_process";
import { once } from "node:events";
import net from "node:net";
import path from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createTempDirectory, createTempHome, writeFile } from "../../support/directories.ts";
import { HARBOR } from "../../support/harbor.ts";
import { createTrackerIssues } from "../../support/issues.ts";
import { CLIENTS, connectMcpClient } from "../../support/mcp.ts";
import { connectProxyClient } from "../../support/proxy.ts";

const getServerPath = (name) =>
  path.resolve(
    import.meta.dirname,
    `../../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`,
  );
const EVERYTHING = getServerPath("everything");
const OURS = ["harbor_remember", "harbor_recall", "harbor_learn_schema"];

/** The same server twice: directly, and through the proxy. */
async function connectBoth(args, options = {}) {
  const connections = await Promise.all([
    connectMcpClient(createTempHome(), { ...options, args }),
    connectProxyClient(createTempHome(), { ...options, server: [process.execPath, ...args] }),
  ]);
  const [direct, through] = connections.map(({ client }) => client);
  const outcome = (call) => call.catch(({ code, message, data }) => ({ code, message, data }));
  /** Resolves with both responses. */
  async function same(sendRequest) {
    const [expected, actual] = await Promise.all([
      outcome(sendRequest(direct)),
      outcome(sendRequest(through)),
    ]);
    expect(actual).toEqual(expected);
    return actual;
  }
  return { direct, through, same };
}

const createToolCaller =
  (name, input = {}) =>
  (client) =>
    client.callTool({ name, arguments: input });
const withoutOutputSchemas = (tools) => tools.map(({ outputSchema, ...rest }) => rest);

describe("server-everything", () => {
  test.each(["v1", "v2", "v2 auto"])("equals a direct connection for the %s client", async (kind) => {
    const { direct, through, same } = await connectBoth([EVERYTHING], { kind });
    await same(async (client) => [
      client.getServerVersion(),
      client.getServerCapabilities(),
      client.getInstructions(),
    ]);
    const [{ tools: theirs }, { tools }] = await Promise.all([direct.listTools(), through.listTools()]);
    expect(withoutOutputSchemas(tools.slice(0, -3))).toEqual(withoutOutputSchemas(theirs));
    expect(tools.slice(-3).map(({ name }) => name)).toEqual(OURS);

    const { resources } = await same((client) => client.listResources());
    expect((await same((client) => client.readResource({ uri: resources[0].uri }))).contents).toHaveLength(1);
    await same((client) => client.listResourceTemplates());
    await same((client) => client.listPrompts());
    const prompt = await same((client) =>
      client.getPrompt({ name: "args-prompt", arguments: { city: "Oslo" } }),
    );
    expect(JSON.stringify(prompt)).toContain("Oslo");
    expect((await same(createToolCaller("echo", { message: "héllo\n🌍" }))).content[0].text).toContain("🌍");
    expect((await same(createToolCaller("get-tiny-image"))).content.map(({ type }) => type)).toContain(
      "image",
    );
    await same(createToolCaller("get-annotated-message", { messageType: "error", includeImage: true }));
    await same(createToolCaller("get-resource-links", { count: 2 }));
    expect((await same(createToolCaller("get-sum", { a: "x" }))).isError).toBe(true);
    await same(createToolCaller("no-such-tool"));
    expect((await same((client) => client.readResource({ uri: "demo://nothing" }))).code).toBeLessThan(0);

    const weather = createToolCaller("get-structured-content", { location: "Chicago" });
    const [plain, hinted] = await Promise.all([weather(direct), weather(through)]);
    expect({ ...hinted, content: hinted.content.slice(0, -1) }).toEqual(plain);
    expect(hinted.content.at(-1).text).toMatch(/^\[Harbor: .*tool_name="get-structured-content"/);
  });

  test("progress, elicitation and list changes pass", async () => {
    const changed = new Set();
    const { through, same } = await connectBoth([EVERYTHING], {
      capabilities: { elicitation: { form: {} } },
      prepare(client) {
        client.setRequestHandler("elicitation/create", () => ({
          action: "accept",
          content: { name: "Tester" },
        }));
        client.setNotificationHandler("notifications/tools/list_changed", () => void changed.add(client));
      },
    });
    await vi.waitFor(() => expect(changed.size).toBe(2));
    expect(JSON.stringify(await same(createToolCaller("trigger-elicitation-request")))).toContain("Tester");
    const steps = [];
    await through.callTool(
      { name: "trigger-long-running-operation", arguments: { duration: 0.3, steps: 3 } },
      { onprogress: ({ progress }) => steps.push(progress) },
    );
    expect(steps.slice(0, 2)).toEqual([1, 2]);
  });

  test("is reached over Streamable HTTP", async () => {
    const probe = net.createServer().listen(0, "127.0.0.1");
    await once(probe, "listening");
    const { port } = probe.address();
    await new Promise((resolve) => probe.close(resolve));
    // The server takes only a port, and would listen on every interface.
    const onLoopback = `data:text/javascript,import net from "node:net";const {listen}=net.Server.prototype;
      net.Server.prototype.listen=function(port,done){return listen.call(this,port,"127.0.0.1",done)}`;
    const server = spawn(process.execPath, ["--import", onLoopback, EVERYTHING, "streamableHttp"], {
      env: { PORT: String(port) },
    });
    onTestFinished(() => void server.kill("SIGKILL"));
    await vi.waitFor(() => once(net.connect(port, "127.0.0.1").end(), "connect"), { timeout: 20_000 });
    const { use, client, tools } = await connectProxyClient(createTempHome(), {
      server: [`http://127.0.0.1:${port}/mcp`],
    });
    expect(tools.map(({ name }) => name)).toEqual(expect.arrayContaining(["echo", ...OURS]));
    expect((await use("echo", { message: "hi" })).texts).toEqual(["Echo: hi"]);
    expect((await client.listPrompts()).prompts.length).toBeGreaterThan(0);
  });
});

test.each(["v1", "v2"])("server-filesystem equals a direct connection for the %s client", async (kind) => {
  const directory = createTempDirectory();
  const source = writeFile(directory, "big.ts", "export const answer = 42; // é\r\n".repeat(5000));
  const data = writeFile(directory, "issues.json", JSON.stringify(createTrackerIssues(60), null, 2));
  const { through, same } = await connectBoth([getServerPath("filesystem"), directory], { kind });
  expect((await same(createToolCaller("read_text_file", { path: source }))).content[0].text).toHaveLength(
    160_000,
  );
  await same(createToolCaller("list_directory", { path: directory }));
  await same(
    createToolCaller("read_media_file", {
      path: writeFile(directory, "a.png", Buffer.from([137, 80, 78, 71])),
    }),
  );
  await same(createToolCaller("write_file", { path: path.join(directory, "new.txt"), content: "x" }));
  expect(
    (await same(createToolCaller("read_text_file", { path: path.join(directory, "none") }))).isError,
  ).toBe(true);

  // The client has listed the tools, so it checks this result against the tool's output schema.
  const { content, structuredContent } = await createToolCaller("read_text_file", { path: data })(through);
  expect(JSON.parse(content[0].text)).toMatchObject({
    meta: { source: "secure-filesystem-server", total: 60 },
  });
  expect(JSON.stringify(structuredContent).length).toBeLessThan(16_000);
});

test.each(CLIENTS)("a server of both revisions uses the one that the %s client requests", async (kind) => {
  const args = [HARBOR, "mcp", "--tools", "query"];
  const [direct, through] = await Promise.all([
    connectMcpClient(createTempHome(), { kind, args }),
    connectProxyClient(createTempHome(), { kind, server: [process.execPath, ...args] }),
  ]);
  expect(through.client.getNegotiatedProtocolVersion?.()).toBe(
    direct.client.getNegotiatedProtocolVersion?.(),
  );
  expect(through.tools.map(({ name }) => name)).toEqual(["harbor_query", ...OURS]);
  const { texts } = await through.use("harbor_query", { sql: "SELECT 1 AS one" });
  expect(JSON.parse(texts[0]).data).toEqual([{ one: 1 }]);
  expect(texts[1]).toContain('source="harbor"');
  await through.call("remember", { topic: "t", note: "saved by the proxy" });
  expect((await through.call("recall")).data).toMatchObject([{ author: "test-agent" }]);
});
