/** Input schemas shared by the run operations, and their resolvers. */
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { type Run, runsView, type Task } from "../../../projections/runs/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { defineBudgetField, definePagingFields, name } from "../../../schemas/fields.ts";
import type { Context } from "../../core/operation/index.ts";
import { quoteValue, truncateText } from "../../platform/text/index.ts";
import { requireRun } from "./record.ts";

export const filePathField = z.string().min(1).max(4096);

export const repositoryInput = z.strictObject({
  repo: filePathField.optional().describe("Another repository"),
});
export const runInput = repositoryInput.extend({
  run_id: name.optional().describe("The run, if not the repository's newest"),
});
export const taskInput = runInput.extend({ task: name.describe("The task") });
export const backlogField = filePathField
  .optional()
  .describe("The backlog, if not the configured one; relative to the repository root");

export const taskPaging = { ...definePagingFields(500), budget: defineBudgetField(50_000) };

export async function resolveRepository({ repo }: z.output<typeof repositoryInput>, context: Context) {
  const directory = path.resolve(context.caller.workingDirectory, repo ?? ".");
  if (!fs.existsSync(directory)) throw new HarborError("not_found", `repo: directory ${directory} not found`);
  const {
    root,
    project = "",
    commit,
    problem,
  } = await context.resources.workspaces.resolveWorkspace(directory);
  if (root) return { root, project, commit };
  throw new HarborError("not_found", problem ?? `${directory} is not in a Git repository`);
}

export async function resolveRun(
  input: z.output<typeof runInput> & { as_of?: string | undefined },
  context: Context,
): Promise<Run> {
  if (input.run_id) return requireRun(input.run_id, context, input.as_of);
  const { root } = await resolveRepository(input, context);
  const [newest] = (await context.read(runsView, input.as_of)).iterateIds(root);
  if (newest) return requireRun(newest, context, input.as_of);
  throw new HarborError("not_found", `No run found in ${root}`, '"harbor run start" starts one.');
}

export function requireTask<Item extends Pick<Task, "id">>(tasks: Item[], requestedId: string): Item {
  const task = tasks.find(({ id }) => id.toLowerCase() === requestedId.toLowerCase());
  if (task) return task;
  throw new HarborError(
    "not_found",
    `task: ${quoteValue(requestedId)} not found`,
    `The tasks are ${truncateText(tasks.map(({ id }) => id).join(", "), 300)}.`,
  );
}
