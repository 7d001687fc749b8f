import { expect, test } from "vitest";
import { loadCommands } from "../../cli/catalog.ts";
import { rewriteHint, rewriteProblem } from "../../cli/flag-names.ts";
import { parseArguments } from "../../cli/program.ts";
import { createTempHome } from "../support/directories.ts";
import { execCli, execCliJson } from "../support/harbor.ts";

test("one process saves, another finds, and forget prints how to undo it", async () => {
  const home = createTempHome();
  const saved = await execCli(
    home,
    ["remember", "tests", "checkout", "fails", "outside", "UTC", "--author", "codex"],
    { env: { HARBOR_SESSION: "s1" } },
  );
  const [id] = /mem_\w+/.exec(saved.stdout);
  expect(await execCliJson(home, ["recall", "why", "checkout?"])).toMatchObject({
    code: 0,
    errors: [],
    data: [{ id, note: "checkout fails outside UTC", author: "codex", session_id: "s1" }],
  });
  expect((await execCli(home, ["forget", id])).stdout).toContain(`harbor restore ${id}`);
  expect(await execCli(home, ["recall", "checkout"])).toMatchObject({ code: 0, stdout: "No notes found.\n" });
});

test("a note can be piped in as Windows writes it, and an empty session variable means none", async () => {
  const home = createTempHome();
  await execCli(home, ["remember", "t"], {
    input: Buffer.from("\ufeffnaïve\r\n", "utf16le"),
    env: { HARBOR_SESSION: "" },
  });
  const { data } = JSON.parse((await execCli(home, ["recall", "--list", "-o", "json"])).stdout);
  expect(data[0].note).toBe("naïve");
  expect(data[0]).not.toHaveProperty("session_id");
});

test("text that starts with a dash stays text, and cannot drive the terminal", async () => {
  const home = createTempHome();
  await execCli(home, ["remember", "t", "--force-with-lease is safer \x1b]0;title\x07\x1b[2J"]);
  const { stdout } = await execCli(home, ["recall", "--", "--force-with-lease"]);
  expect(stdout).toContain("--force-with-lease is safer");
  expect(stdout).not.toContain("\x1b");
});

test.for([
  [["recall", "--limt", "5"], 2, "--limt"],
  [["remember"], 2, "<topic> is required"],
  [["remember", "t"], 2, "<note> must not be empty"],
  [["query", "SELECT 1", "--timeout", "10m"], 2, "--timeout must be at most 300"],
  [["recal"], 2, "recall"],
  [["forget", "mem_none"], 1, "mem_none"],
])("%j exits with %i and names the cause", async ([args, code, cause]) => {
  const home = createTempHome();
  const [text, json] = await Promise.all([execCli(home, args), execCliJson(home, args)]);
  expect(text).toMatchObject({ code, stdout: "", stderr: expect.stringContaining(cause) });
  expect(json).toMatchObject({ code, data: [], errors: [{ message: expect.stringContaining(cause) }] });
});

test.for([
  ["recall --session x", "session_id must not be empty", "--session must not be empty"],
  ["recall --session-id=x", "session_id must not be empty", "--session-id must not be empty"],
  [
    "recall --as-of since",
    'as_of: "since" is not a valid date or time',
    '--as-of: "since" is not a valid date or time',
  ],
  ["recall mem_x", "id: note mem_x not found", "id: note mem_x not found"],
  ["checkpoint finalize f", "base_sha is required", "--base is required"],
  ["fetch u -H x", "headers: x cannot be set", "-H: x cannot be set"],
  [
    "forget",
    "specify either ids, or a topic or connector",
    "specify either <ids>, or --topic or --connector",
  ],
  [
    "remember t",
    "global and project are mutually exclusive",
    "--global and --project are mutually exclusive",
  ],
  ["skill show x --all --file f", 'unknown field "file"', "--file cannot be combined with the other flags"],
])("after `harbor %s`, an error names what was typed", async ([line, message, expected]) => {
  const { terms } = await parseArguments(line.split(" "));
  expect(rewriteProblem(terms, { code: "invalid_input", message }).message).toBe(expected);
});

test("a hint names flags, and only those that the command has", async () => {
  const { terms } = await parseArguments(["recall"]);
  expect(rewriteHint(terms, "Start with words; raise the budget or repeat with offset 9.")).toBe(
    "Start with words; raise --budget or repeat with --offset 9.",
  );
});

test("a hint that starts with its verb names the flag", async () => {
  const { terms } = await parseArguments(["fetch", "https://example.com"]);
  expect(rewriteHint(terms, "Increase timeout.")).toBe("Increase --timeout.");
});

test("each verb loads exactly its own commands, and each command has an example", async () => {
  const commands = await loadCommands();
  for (const [verb, expected] of Map.groupBy(commands, ({ path }) => path.split(" ")[0]))
    expect((await loadCommands(verb)).map(({ path }) => path)).toEqual(expected.map(({ path }) => path));
  for (const { path, example } of commands) expect(example).toContain(`harbor ${path}`);
});
