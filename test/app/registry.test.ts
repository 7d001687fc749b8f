import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { listCliExposures } from "../../cli/catalog.ts";
import { loadOperations } from "../../src/app/registry.ts";
import { createTempDirectory, createTempHome } from "../support/directories.ts";
import { connectMcpClient } from "../support/mcp.ts";
import { startWebServer } from "../support/web-app.ts";

const ROOT = path.resolve(import.meta.dirname, "../..");
const BUILD_INPUTS = [
  "package.json",
  "tsconfig.json",
  "build.mjs",
  "cli",
  "projections",
  "schemas",
  "src",
  "sync-server",
];
const DECLARATION = `
import * as zod from "zod";
export const reverseText = {
  description: "Reverse a text.",
  input: zod.strictObject({ text: zod.string().describe("The text") }),
  mcp: { name: "harbor_reverse", group: "query", effect: "reads" },
  library: "reverse",
  web: "reverse",
  cli: { path: "reverse", section: "Memory", arguments: "<text>", example: "harbor reverse abc" },
  run: async ({ text }) => ({ data: [{ reversed: [...text].reverse().join("") }] }),
};
`;

test("one declaration reaches the CLI, MCP, the library and the web app", async () => {
  const checkout = createTempDirectory();
  for (const name of BUILD_INPUTS)
    fs.cpSync(path.join(ROOT, name), path.join(checkout, name), { recursive: true });
  fs.symlinkSync(path.join(ROOT, "node_modules"), path.join(checkout, "node_modules"), "junction");
  fs.appendFileSync(path.join(checkout, "src/memory/notes/pin.ts"), DECLARATION);
  execFileSync(process.execPath, ["build.mjs"], { cwd: checkout });

  const script = path.join(checkout, "dist/harbor.cjs");
  const home = createTempHome();
  const expected = { data: [{ reversed: "cba" }], meta: {}, errors: [] };
  const runCli = (...args) =>
    execFileSync(process.execPath, [script, ...args], {
      env: { ...process.env, HARBOR_HOME: home },
      encoding: "utf8",
    });
  expect(JSON.parse(runCli("reverse", "abc", "--json"))).toEqual(expected);
  expect(runCli("reverse", "abc")).toMatch(/reversed[\s\S]*cba/);
  expect(runCli("--help")).toContain("reverse");

  const { client } = await connectMcpClient(home, { args: [script, "mcp"] });
  const { content } = await client.callTool({ name: "harbor_reverse", arguments: { text: "abc" } });
  expect(JSON.parse(content[0].text)).toEqual(expected);

  const libraryUrl = pathToFileURL(path.join(checkout, "dist/index.js"));
  const program = `const harbor = await (await import("${libraryUrl}")).openHarbor({ home: ${JSON.stringify(home)} });
    console.log(JSON.stringify(await harbor.reverse({ text: "abc" })));
    await harbor.close();`;
  expect(JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", program]))).toEqual(
    expected,
  );

  const { url } = await startWebServer(home, ["ui"], { script });
  expect(await (await fetch(new URL(`/api/reverse${url.search}&text=abc`, url))).json()).toEqual(expected);
});

test("no two operations declare the same name for an interface", async () => {
  const operations = await loadOperations();
  const nameLists = [
    operations.flatMap(({ library }) => library ?? []),
    operations.flatMap(({ web }) => web ?? []),
    operations.flatMap(({ mcp }) => mcp?.name ?? []),
    operations.flatMap(listCliExposures).map((exposure) => exposure.path),
  ];
  for (const names of nameLists) expect(names).toEqual([...new Set(names)]);
});
