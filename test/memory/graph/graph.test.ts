import { expect, test } from "vitest";
import { formatDot, formatMermaid, formatTree } from "../../../cli/graph-formats.ts";
import { execCli, expectError, expectIds, expectRows, openLibraryWithNotes } from "../../support/harbor.ts";

const createNote = (id, overrides = {}) => ({ id, topic: "t", note: `about ${id}`, ...overrides });
const CYCLE_NOTES = ["a", "b", "c", "d", "e"].map((id, n, all) =>
  createNote(id, { refs: [all[(n + 1) % all.length]] }),
);

test("depth limits the traversal in both directions, and a cycle lists each note once", async () => {
  const harbor = await openLibraryWithNotes(CYCLE_NOTES);
  expect(await expectIds(harbor.graph({ root: "a", depth: 0 }))).toEqual(["a"]);
  expect(await expectRows(harbor.graph({ root: "a", depth: 1 }))).toMatchObject([
    { id: "a", edges: [] },
    { id: "b", relation: "ref", edges: [{ from: "a", to: "b", kind: "ref" }] },
    { id: "e", relation: "backlink", edges: [{ to: "a" }] },
  ]);
  const all = await expectRows(harbor.graph({ root: "a", depth: 100 }));
  expect(all.map(({ id, depth }) => id + depth)).toEqual(["a0", "b1", "e1", "c2", "d2"]);
  expect(all.flatMap(({ edges }) => edges)).toHaveLength(5);
  expect(await harbor.graph({ root: "a", limit: 2, offset: 2 })).toMatchObject({
    data: [{ id: "e" }, { id: "c" }],
    meta: { next_offset: 4 },
  });
});

test("accepts a topic as root, returns corrections as edges, and excludes forgotten notes", async () => {
  const harbor = await openLibraryWithNotes(CYCLE_NOTES);
  const [fix] = await expectIds(harbor.remember({ topic: "fix", note: "better", supersedes: ["a"] }));
  await expectRows(harbor.forget({ ids: ["b"] }));
  expect(await expectRows(harbor.graph({ root: "fix" }))).toMatchObject([
    { id: fix, edges: [] },
    { id: "a", superseded: true, edges: [{ from: fix, to: "a", kind: "supersedes" }] },
    { id: "e", edges: expect.arrayContaining([{ from: "e", to: fix, kind: "ref" }]) },
    { id: "d" },
  ]);
  expect((await expectError(harbor.graph({ root: "b" }))).message).toContain("forgotten");
  expect((await expectError(harbor.graph({ root: "nothing" }))).code).toBe("not_found");
});

test("a session is one node, with an edge for each note", async () => {
  const harbor = await openLibraryWithNotes(
    ["a", "b", "c", "d"].map((id) => createNote(id, { session_id: "s" })),
  );
  expect(await expectIds(harbor.graph({ root: "a", depth: 1 }))).toEqual(["a", "session:s"]);
  const edges = (await expectRows(harbor.graph({ root: "a" }))).flatMap((node) => node.edges);
  expect(edges).toMatchObject(Array(4).fill({ to: "session:s", kind: "session" }));
});

test("link is idempotent, and unlink also removes a ref saved with the note", async () => {
  const harbor = await openLibraryWithNotes(CYCLE_NOTES);
  for (const changed of [true, false])
    expect(await expectRows(harbor.link({ from: "a", to: "c" }))).toMatchObject([{ changed }]);
  await expectRows(harbor.unlink({ from: "a", to: "b" }));
  expect(await expectRows(harbor.recall({ id: "a" }))).toMatchObject([{ refs: ["c"] }]);
  expect((await expectError(harbor.unlink({ from: "a", to: "b" }))).code).toBe("not_found");
  expect((await expectError(harbor.link({ from: "a", to: "a" }))).code).toBe("invalid_input");
  expect((await expectError(harbor.link({ from: "a", to: "zz" }))).message).toContain(
    "to: note zz not found",
  );
});

test("topics and sessions count current notes, latest first", async () => {
  const harbor = await openLibraryWithNotes([
    createNote("a", {
      topic: "db",
      session_id: "s1",
      author: "claude",
      project: "shop",
      created_at: "2026-01-01",
    }),
    createNote("b", {
      topic: "db",
      session_id: "s1",
      author: "claude",
      project: "shop",
      created_at: "2026-01-02",
    }),
    createNote("c", { topic: "ui", session_id: "s2", project: "blog", created_at: "2026-01-03" }),
    createNote("d", { topic: "gone", session_id: "s3" }),
  ]);
  await expectRows(harbor.forget({ ids: ["d"] }));
  expect(await expectRows(harbor.topics())).toMatchObject([
    { topic: "ui", notes: 1 },
    { topic: "db", notes: 2 },
  ]);
  expect(await expectRows(harbor.sessions({ project: "shop" }))).toEqual([
    {
      session_id: "s1",
      author: "claude",
      notes: 2,
      first_at: "2026-01-01T00:00:00.000Z",
      last_at: "2026-01-02T00:00:00.000Z",
    },
  ]);
});

test("escapes note text in the tree, Mermaid and DOT formats", async () => {
  const unsafeText = '"]; x\n└─ <b>`%%{\\';
  const harbor = await openLibraryWithNotes([
    createNote("end", { topic: unsafeText, note: unsafeText, session_id: unsafeText, refs: ["b"] }),
    createNote("b"),
  ]);
  const nodes = await expectRows(harbor.graph({ root: "end" }));
  expect(
    formatTree(nodes)
      .split("\n")
      .map((line) => line.slice(0, 8)),
  ).toEqual(['end  "];', "├─ ref b", "└─ sessi"]);
  const mermaid = formatMermaid(nodes).replaceAll("<br>", " ");
  expect(mermaid.replace(/"[^"\n<>`%\\[\]]*"/g, "L")).toBe(
    "flowchart LR\n  n0[L]\n  n1[L]\n  n2([L])\n  n0 --> n1\n  n0 -.- n2",
  );
  expect(
    formatDot(nodes)
      .replace(/"(?:[^"\\\n]|\\.)*"/g, "L")
      .split("\n"),
  ).toEqual([
    "digraph harbor {",
    "  n0 [shape=box, label=L];",
    "  n1 [shape=box, label=L];",
    "  n2 [shape=ellipse, label=L];",
    "  n0 -> n1;",
    "  n0 -> n2 [style=dashed, dir=none];",
    "}",
  ]);
  expect((await execCli(harbor.home, ["graph", "end", "--format", "dot"])).stdout).toBe(
    `${formatDot(nodes)}\n`,
  );
});

test("pages stay within the budget, and together contain every edge once", async () => {
  const leafIds = Array.from({ length: 150 }, (_, n) => `n${n}`);
  const harbor = await openLibraryWithNotes([
    ...leafIds.map((id) => createNote(id)),
    createNote("hub", { refs: leafIds }),
  ]);
  const targets = [];
  for (let offset = 0; offset !== undefined;) {
    const envelope = await harbor.graph({ root: "hub", budget: 400, offset });
    expect(JSON.stringify(envelope).length).toBeLessThanOrEqual(1600);
    targets.push(...envelope.data.flatMap(({ edges }) => edges.map(({ to }) => to)));
    offset = envelope.meta.next_offset;
  }
  expect(targets.sort()).toEqual(leafIds.sort());
});
