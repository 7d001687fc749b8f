import os from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { loadNamedOperations } from "../../../src/app/registry.ts";
import { Runtime } from "../../../src/app/runtime.ts";
import { expectIds, expectRows, openLibraryWithNotes, openTestLibrary } from "../../support/harbor.ts";

const READS = Object.fromEntries(await loadNamedOperations("web"));

test("every operation that a browser may call is declared to read", () => {
  // These two show hidden skills too, so no role may call them and they declare nothing.
  const { skillInventory, skillAsStored, ...governed } = READS;
  for (const { mcp, permission = mcp } of Object.values(governed)) expect(permission?.effect).toBe("reads");
});

test("activity counts each event once, and is not stretched by one from the future", async () => {
  let now;
  const harbor = await openTestLibrary({ now: () => now });
  for (const [index, day] of [1, 1, 10, 31, 40_000].entries()) {
    now = Date.UTC(2025, 0, day);
    await expectRows(harbor.remember({ topic: "t", note: `note ${index}` }));
  }
  const runtime = new Runtime({ home: harbor.home, upkeep: false });
  onTestFinished(() => runtime.close());
  const periods = await expectRows(runtime.call(READS.activity, {}, { workingDirectory: os.tmpdir() }));
  expect(periods.map(({ events }) => events).filter(Boolean)).toEqual([2, 1, 1]);
  expect(periods.at(-1)).toMatchObject({ events: 1, until: expect.stringMatching(/^2025-01-31/) });
});

test("a graph that starts from a topic's newest notes has room for their links", async () => {
  const harbor = await openLibraryWithNotes([
    { id: "elsewhere", topic: "other", note: "referred to" },
    ...[1, 2, 3].map((n) => ({
      id: `n${n}`,
      topic: "t",
      note: `note ${n}`,
      refs: ["elsewhere"],
      created_at: `2025-01-0${n}`,
    })),
  ]);
  expect(await expectIds(harbor.graph({ root: "t", roots: 2, limit: 3 }))).toEqual(["n3", "n2", "elsewhere"]);
});
