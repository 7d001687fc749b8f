import os from "node:os";
import { expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod";
import { notesView } from "../../projections/notes/index.ts";
import { Runtime } from "../../src/app/runtime.ts";
import { Context, createEventDraft, defineOperation } from "../../src/core/operation/index.ts";
import { expectRows, openTestLibrary } from "../support/harbor.ts";
import { createEvalProject } from "../workflows/evals/project.ts";

async function runOperation(run) {
  const harbor = await openTestLibrary();
  await expectRows(harbor.remember({ topic: "t", note: "first" }));
  await expectRows(harbor.rebuild());
  const runtime = new Runtime({ home: harbor.home, upkeep: false });
  onTestFinished(() => runtime.close());
  const declaration = defineOperation({ description: "Test.", input: z.strictObject({}), run });
  const { errors } = await runtime.call(declaration, {}, { workingDirectory: os.tmpdir() });
  return { errors, eventCount: (await expectRows(harbor.log())).length };
}

const createNoteDraft = (id) => createEventDraft("note.remembered", { id, topic: "t", note: id });

/** Fails as a query does when it reads a corrupt page of the snapshot. */
async function failOnCorruptPage(context) {
  (await context.views.open(notesView)).source.from.pages.damaged = true;
  throw new Error("corrupt page");
}

test("a corrupt snapshot retries an operation that has not committed", async () => {
  let attemptCount = 0;
  const result = await runOperation(async (_input, context) => {
    if (++attemptCount === 1) await failOnCorruptPage(context);
    await context.commit([createNoteDraft("second")]);
    return { data: [] };
  });
  expect(result).toEqual({ errors: [], eventCount: 2 });
});

test("a corrupt snapshot does not repeat a commit", async () => {
  let attemptCount = 0;
  const { errors, eventCount } = await runOperation(async (_input, context) => {
    await context.commit([createNoteDraft(`attempt${++attemptCount}`)]);
    await failOnCorruptPage(context);
  });
  expect([errors[0].message, attemptCount, eventCount]).toEqual(["corrupt page", 1, 2]);
});

/** Makes the first read after the next commit fail on a corrupt page. */
async function corruptReadAfterCommit(harbor) {
  await expectRows(harbor.remember({ topic: "t", note: "first" }));
  await expectRows(harbor.rebuild());
  const read = Context.prototype.read;
  const failures = { count: 0 };
  const spy = vi.spyOn(Context.prototype, "read").mockImplementation(async function (...args) {
    if (this.hasEffects && failures.count === 0) {
      failures.count++;
      this.views.reopen(notesView);
      await failOnCorruptPage(this);
    }
    return read.apply(this, args);
  });
  onTestFinished(() => spy.mockRestore());
  return failures;
}

test.each([
  ["skillPropose", "skill.proposed", { name: "deploy", trigger: "shipping", steps: ["Tag."], persist: true }],
  ["schemaLearn", "schema.learned", { source: "tracker", tool_name: "list", summary_fields: ["id"] }],
  ["evalRun", "eval.started", {}],
])(
  "%s succeeds and commits once if a read after its commit finds a corrupt page",
  async (method, type, input) => {
    const { harbor } = await createEvalProject(["a"], {}, { tenant: "t", user: "u", session: "s" });
    const failures = await corruptReadAfterCommit(harbor);
    await expectRows(harbor[method](input));
    expect(failures.count).toBe(1);
    expect((await expectRows(harbor.log())).filter((event) => event.type === type)).toHaveLength(1);
  },
);

test("summarizeTurns succeeds if the read after its commit finds a corrupt page", async () => {
  const harbor = await openTestLibrary({ tenant: "t", user: "u", session: "s" });
  for (let index = 0; index < 30; index++)
    await expectRows(harbor.addTurn({ user_message: `question ${index}`, assistant_response: "answer" }));
  const [{ through }] = await expectRows(harbor.pendingTurns());
  const failures = await corruptReadAfterCommit(harbor);
  expect(await expectRows(harbor.summarizeTurns({ summary: "Summary.", through }))).toEqual([
    { pending_turns: 0 },
  ]);
  expect(failures.count).toBe(1);
});

test.each([
  ["two streams", [createNoteDraft("a"), createEventDraft("key.revoked", { id: "key_a" })], "one stream"],
  ["data that violates its schema", [createEventDraft("note.pinned", { ids: "a" })], 'Invalid field "ids"'],
])("a commit with %s is rejected whole", async (_, drafts, message) => {
  const { errors, eventCount } = await runOperation((_input, context) => context.commit(drafts));
  expect([errors[0].message, eventCount]).toEqual([expect.stringContaining(message), 1]);
});
