import * as z from "zod";
import { worklogView } from "../../../projections/worklog/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { name } from "../../../schemas/fields.ts";
import { defineOperation } from "../../core/operation/index.ts";
import { createRedactor } from "../../core/secrets.ts";
import { queryGit } from "../../platform/git/index.ts";
import { redactCredentials } from "../../platform/redaction/index.ts";
import { quoteValue } from "../../platform/text/index.ts";
import { listCheckpointSummaries } from "./detail.ts";
import { actorFields, defineTextField, directoryField, featureId } from "./fields.ts";
import { recordFeatureEvent, requireFeature, resolveWorkspace } from "./record.ts";

const revision = z.string().trim().min(1).max(1000);

const textListField = z
  .array(z.string().max(10_000))
  .max(100)
  .overwrite((items) =>
    [...new Set(items.map((item) => redactCredentials(item.trim().toWellFormed()).text))].filter(Boolean),
  )
  .optional();

async function requireCommit(root: string, field: string, requestedRevision: string): Promise<string> {
  const resolveRevision = async (text: string) =>
    (await queryGit(root, "rev-parse", "--verify", "--quiet", "--end-of-options", text))?.[0];
  // Resolves in two steps, because in a revision such as ":/message" the suffix would be part of the search text.
  const object = await resolveRevision(requestedRevision);
  const commit = object && /^\w+$/.test(object) && (await resolveRevision(`${object}^{commit}`));
  if (commit) return commit;
  throw new HarborError("not_found", `${field}: ${quoteValue(requestedRevision)} is not a commit in ${root}`);
}

const FLAG_NAMES = {
  base_sha: "base",
  head_sha: "head",
  decisions: "decision",
  repo_path: "repo",
  model_name: "model",
};

export const finalizeCheckpoint = defineOperation({
  description: "Save or replace the summary of a feature's commit range.",
  input: z.strictObject({
    feature_id: featureId.describe("The feature"),
    base_sha: revision.describe("The commit before the work"),
    head_sha: revision.describe("The one after it"),
    outcome: defineTextField().describe("What it achieved"),
    decisions: textListField.describe("Choices and reasons"),
    verification: textListField.describe("Checks that really ran"),
    remaining: textListField.describe("What is left"),
    repo_path: directoryField.optional().describe("Another repository"),
    session_id: actorFields.session_id,
    model_name: actorFields.model,
    source: name.optional().describe("The agent's client"),
  }),
  mcp: {
    name: "harbor_checkpoint_finalize",
    group: "worklog",
    position: 3,
    effect: "adds",
    unlisted: ["session_id", "source"],
  },
  library: "checkpointFinalize",
  cli: [
    {
      path: "feature checkpoint finalize",
      section: "Worklog",
      arguments: "<feature_id>",
      example:
        'harbor feature checkpoint finalize feat_3f9a1c07b2d4 --base main --head HEAD --outcome "Retries are in" --verification "npm test"',
      flagNames: FLAG_NAMES,
    },
    {
      path: "checkpoint finalize",
      section: "Worklog",
      verbDescription: "Summarize a range of commits for a feature.",
      arguments: "<feature_id>",
      example:
        'harbor checkpoint finalize feat_3f9a1c07b2d4 --base main --head HEAD --outcome "Retries are in" --verification "npm test"',
      flagNames: FLAG_NAMES,
    },
  ],
  async run(input, context) {
    const { feature_id: id, decisions = [], verification = [], remaining = [] } = input;
    requireFeature(await context.read(worklogView), id);
    const { root, branch, problem } = await resolveWorkspace(input.repo_path, context);
    if (!root)
      throw new HarborError(
        "not_found",
        problem ??
          `repo_path: ${input.repo_path ?? context.caller.workingDirectory} is not in a Git repository`,
      );
    const base = await requireCommit(root, "base_sha", input.base_sha);
    const head = await requireCommit(root, "head_sha", input.head_sha);
    if (base === head) throw new HarborError("conflict", "base_sha and head_sha are the same commit");
    if (!(await queryGit(root, "merge-base", "--is-ancestor", base, head)))
      throw new HarborError(
        "conflict",
        `base_sha: ${quoteValue(input.base_sha)} is not an ancestor of ${quoteValue(input.head_sha)}`,
      );

    const texts = { outcome: input.outcome, decisions, verification, remaining };
    const content = (await createRedactor(context, texts)).redactStrings(texts);
    const loadStoredSummaries = async () =>
      listCheckpointSummaries((await context.read(worklogView)).stateMachine.listEntries(id)).filter(
        (summary) => summary.repo_path === root && summary.base_sha === base && summary.head_sha === head,
      );
    const requestedFields = {
      ...content,
      session_id: input.session_id,
      model_name: input.model_name,
      source: input.source,
    };
    const isDuplicate = (await loadStoredSummaries()).some((summary) =>
      Object.entries(requestedFields).every(
        ([key, value]) =>
          value === undefined || JSON.stringify(value) === JSON.stringify(Reflect.get(summary, key)),
      ),
    );
    const data = {
      id,
      repo: root,
      branch,
      base,
      head,
      ...content,
      model: input.model_name,
      source: input.source,
    };
    if (!isDuplicate) await recordFeatureEvent("feature.summarized", data, input.session_id, context);
    return { data: await loadStoredSummaries() };
  },
});
