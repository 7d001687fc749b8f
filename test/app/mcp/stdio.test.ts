import { spawn } from "node:child_process";
import { once } from "node:events";
import os from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { createTempHome } from "../../support/directories.ts";
import { execCli, HARBOR, spawnCli } from "../../support/harbor.ts";
import { readHomeState } from "../../support/storage.ts";

const formatLine = (message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
const clientInfo = { name: "pipe", version: "1" };
const createHandshake = (capabilities = {}) =>
  formatLine({
    id: "hello",
    method: "initialize",
    params: { protocolVersion: "2025-11-25", capabilities, clientInfo },
  }) + formatLine({ method: "notifications/initialized" });
const createRememberCall = (id, _meta?) =>
  formatLine({
    id,
    method: "tools/call",
    params: {
      name: "harbor_remember",
      arguments: { topic: "t", note: `${id} ${"word ".repeat(2000)}` },
      _meta,
    },
  });
const NEW_REVISION = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
  "io.modelcontextprotocol/clientInfo": clientInfo,
};

test.each([
  ["after a line that is no JSON", `${createHandshake()}garbage\n`, undefined],
  ["by a client that never tells its roots", createHandshake({ roots: {} }), undefined],
  ["in the new revision", "", NEW_REVISION],
])(
  "calls piped in %s are answered before the exit, with only protocol on stdout",
  async (_, opening, meta) => {
    const home = createTempHome();
    const ids = Array.from({ length: 20 }, (_, index) => index);
    const input = opening + ids.map((id) => createRememberCall(id, meta)).join("");
    const { code, stdout } = await execCli(home, ["mcp"], { input });
    const messages = stdout
      .trimEnd()
      .split("\n")
      .map((text) => JSON.parse(text));
    expect(messages.filter(({ jsonrpc }) => jsonrpc !== "2.0")).toEqual([]);
    expect(messages.filter(({ result }) => result?.content && !result.isError)).toHaveLength(20);
    expect((await readHomeState(home)).ids).toHaveLength(20);
    expect(code).toBe(0);
  },
);

test("exits without output when stdin closes immediately", async () => {
  expect(await execCli(createTempHome(), ["mcp"])).toMatchObject({ code: 0, stdout: "", stderr: "" });
});

test.skipIf(process.platform === "win32")("it exits cleanly on SIGTERM", async () => {
  const { child, done } = spawnCli(createTempHome(), ["mcp"]);
  child.stdin.write(createHandshake());
  await once(child.stdout, "data");
  child.kill("SIGTERM");
  expect(await done).toMatchObject({ code: 0 });
});

test.skipIf(process.platform === "win32")(
  "it exits when its parent dies and stdin stays open",
  async () => {
    // Node closes a dead child's stdin, so the server's input is a fourth pipe.
    const script = `require("child_process").spawn(process.execPath, [process.argv[1], "mcp"], { stdio: [3, 1, 2] })`;
    const parent = spawn(process.execPath, ["-e", script, HARBOR], {
      cwd: os.tmpdir(),
      env: { ...process.env, HARBOR_HOME: createTempHome() },
      stdio: ["ignore", "pipe", "inherit", "pipe"],
    });
    onTestFinished(() => void parent.stdio[3].destroy());
    parent.stdio[3].write(createHandshake());
    await once(parent.stdout, "data");
    parent.kill("SIGKILL");
    await once(parent.stdout.resume(), "end");
  },
  20_000,
);
