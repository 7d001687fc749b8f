import { expect, test, vi } from "vitest";
import { createTempHome } from "../../support/directories.ts";
import { execCli } from "../../support/harbor.ts";
import { startHttpMock } from "../../support/http.ts";
import { isRunning } from "../../support/programs.ts";
import { connectProxyClient, spawnRawProxy } from "../../support/proxy.ts";

test.each([
  ["the client closes its end", ({ child }) => child.stdin.end()],
  ["the proxy is told to end", ({ child }) => child.kill("SIGTERM")],
  ["the proxy is killed", ({ child }) => child.kill("SIGKILL")],
  ["the server crashes", ({ use }) => use("crash")],
])("no process is left when %s", async (_, end) => {
  const proxy = await spawnRawProxy(createTempHome());
  const pids = (await proxy.use("pids")).result.content[0].text.split(" ");
  expect(pids.map(isRunning)).toEqual([true, true]);
  await end(proxy);
  await proxy.done;
  await vi.waitFor(() => expect(pids.map(isRunning)).toEqual([false, false]), { timeout: 10_000 });
});

test("a crash fails the call with the server's stderr, and the proxy exits with its code", async () => {
  const { use, done } = await spawnRawProxy(createTempHome());
  expect((await use("crash")).error.message).toBe("tracker exited with code 3: out of memory");
  expect((await done).code).toBe(3);
});

test("a call that hangs is failed and cancelled, and the next one works", async () => {
  const { use } = await spawnRawProxy(createTempHome(), { flags: ["--timeout", "2"] });
  const { id, error } = await use("hang");
  expect(error.message).toContain("tracker did not answer tools/call within 2 s");
  expect((await use("cancelled")).result.content[0].text).toBe(String(id));
});

test("the client's cancellation and the server's errors pass", async () => {
  const { client, use } = await connectProxyClient(createTempHome());
  const signal = AbortSignal.timeout(100);
  await expect(client.callTool({ name: "hang" }, { signal })).rejects.toThrow();
  expect((await use("cancelled")).texts[0]).toMatch(/^\d+$/);
  await expect(use("fail", { text: "no" })).rejects.toMatchObject({ code: -32050, data: { text: "no" } });
});

test("drops a banner from the protocol, and fails the call of a truncated response", async () => {
  const { use, output } = await spawnRawProxy(createTempHome(), { env: { BANNER: "Tracker is starting" } });
  expect((await use("junk")).error.message).toContain("tracker printed something that is not MCP");
  expect(output.stdout).not.toContain("is starting");
  expect(output.stderr).toContain("Tracker is starting");
});

test("a server that never answers, or cannot start, is named", async () => {
  const server = [process.execPath, "-e", "setInterval(() => console.log('junk'), 500)"];
  const mute = await spawnRawProxy(createTempHome(), { flags: ["--timeout", "1", "--name", "mute"], server });
  expect(mute.greeting.error.message).toContain("mute did not answer initialize");
  expect((await mute.done).code).toBe(1);
  const { code, stderr } = await execCli(createTempHome(), ["proxy", "no-such-program-here"]);
  expect(code).toBe(127);
  expect(stderr).toContain("could not start (no such program)");
});

test("sends the credential to a URL, and reports a URL that is not an MCP server", async () => {
  const home = createTempHome();
  const { url, host, requests } = await startHttpMock(() => "<html>");
  await execCli(home, ["auth", "api", "--host", host], { input: "marked-secret" });
  const { greeting } = await spawnRawProxy(home, { flags: ["--auth", "api"], server: [url] });
  expect(greeting.error.message).toBe(`${host} answered HTTP 200 with no MCP message`);
  expect(requests[0].headers.authorization).toBe("Bearer marked-secret");
});

test("reports a server's failure even if the client has disconnected", async () => {
  const server = [process.execPath, "-e", "process.stdin.resume().on('end', () => process.exit(3))"];
  expect(await execCli(createTempHome(), ["proxy", ...server])).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("exited with code 3"),
  });
});
