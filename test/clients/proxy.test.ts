import path from "node:path";
import { expect, test } from "vitest";
import { writeFile } from "../support/directories.ts";
import { createSandbox, MAIN_CLIENTS } from "./support/sandbox.ts";

const FILE_SERVER = path.resolve(
  import.meta.dirname,
  "../../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js",
);

const CLIENT_OPTIONS = {
  "claude-code": {
    register: ["claude", "mcp", "add", "files", "--"],
    call: { tool: "read_text_file", toolPrefix: "mcp__files__" },
    args: ["--allowedTools", "mcp__files"],
  },
  codex: {
    register: ["codex", "mcp", "add", "files", "--"],
    call: { clientTool: "mcp__files__read_text_file" },
    args: ["-c", "mcp_servers.files.required=true"],
  },
  "gemini-cli": {
    register: ["gemini", "mcp", "add", "--trust", "files"],
    call: { clientTool: "mcp_files_read_text_file" },
    args: [],
  },
};

test.each(MAIN_CLIENTS)("%s receives a curated result through the proxy", async (client) => {
  const { project, exec, runTurn } = await createSandbox();
  const {
    register: [command, ...words],
    call,
    args,
  } = CLIENT_OPTIONS[client];
  const items = Array.from({ length: 500 }, (_, id) => ({
    id,
    title: `Buoy ${id}`,
    body: "reading ".repeat(60),
  }));
  const file = writeFile(project, "buoys.json", JSON.stringify(items));
  const { code, stderr } = await exec(command, [...words, "harbor", "proxy", "node", FILE_SERVER, project]);
  expect(code, stderr).toBe(0);

  const { answer, requests } = await runTurn(
    client,
    [{ ...call, input: { path: file } }, { text: "Read." }],
    { args },
  );
  expect(answer).toBe("Read.");
  const { text } = requests.at(-1);
  expect(text).toContain("Buoy 0");
  expect(text).toContain("harbor_learn_schema");
  expect(text).not.toContain("Buoy 499");
  expect(text.length - requests.at(-2).text.length).toBeLessThan(50_000);
});
