import { randomBytes } from "node:crypto";
import path from "node:path";
import * as z from "zod";
import type { TransitionType } from "../../../projections/worklog/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { name, time } from "../../../schemas/fields.ts";
import { DECISIONS } from "../../../schemas/worklog.ts";
import { defineOperation } from "../../core/operation/index.ts";
import { resolveProjectName } from "../../memory/notes/index.ts";
import { parseDuration } from "../../platform/text/index.ts";
import { actorFields, classificationFields, defineTextField, directoryField, featureId } from "./fields.ts";
import { recordFeatureEvent, resolveWorkspace } from "./record.ts";
import { toFeatureSummary } from "./rows.ts";

export const FEATURE_TOOL = { name: "harbor_feature", effect: "adds" } as const;

const featureInput = z.strictObject({ id: featureId.describe("The feature"), ...actorFields });

export const startFeature = defineOperation({
  description: "Start a feature and its cycle timer.",
  input: z.strictObject({
    title: defineTextField(500).describe("What it is"),
    project: name.optional().describe("Its project, if not the current one"),
    ...classificationFields,
    budget: time.optional().describe("How long it should take, such as 4h or 2d"),
    ...actorFields,
  }),
  permission: FEATURE_TOOL,
  library: "featureStart",
  cli: {
    path: "feature start",
    section: "Worklog",
    verbDescription: "Follow a feature from start to ship, across agents and models.",
    arguments: "<title...>",
    example: 'harbor feature start "Retry failed payments" --type feature --size M --budget 2d',
  },
  async run({ project: requestedProject = ".", budget, session_id, ...input }, context) {
    const project = await resolveProjectName(requestedProject, context);
    if (!project) throw new HarborError("invalid_input", "project is required outside a repository");
    const budget_seconds = budget ? Math.round((await parseDuration(budget, "budget")) / 1000) : undefined;
    const data = { id: `feat_${randomBytes(6).toString("hex")}`, project, budget_seconds, ...input };
    return {
      data: [toFeatureSummary(await recordFeatureEvent("feature.started", data, session_id, context))],
    };
  },
});

const transitionInput = featureInput.extend({
  note: defineTextField().optional().describe("What happened"),
  commit: z
    .string()
    .trim()
    .toLowerCase()
    .regex(/^[0-9a-f]{7,64}$/, "must be 7 to 64 hex digits")
    .optional()
    .describe("The commit that it concerns"),
});

const defineTransition = (type: TransitionType, description: string) =>
  defineOperation({
    description,
    input: transitionInput,
    permission: FEATURE_TOOL,
    run: async ({ session_id, ...data }, context) => ({
      data: [toFeatureSummary(await recordFeatureEvent(type, data, session_id, context))],
    }),
  });

export const checkpointFeature = defineOperation({
  ...defineTransition("feature.checkpointed", "Record progress on a feature."),
  library: "featureCheckpoint",
  cli: {
    path: "feature checkpoint",
    section: "Worklog",
    arguments: "<id>",
    example: 'harbor feature checkpoint feat_3f9a1c07b2d4 --note "why"',
  },
});

export const blockFeature = defineOperation({
  ...defineTransition("feature.blocked", "Mark an active feature as waiting for something."),
  library: "featureBlock",
  cli: {
    path: "feature block",
    section: "Worklog",
    arguments: "<id>",
    example: 'harbor feature block feat_3f9a1c07b2d4 --note "why"',
  },
});

export const resumeFeature = defineOperation({
  ...defineTransition("feature.resumed", "Resume a blocked feature."),
  library: "featureResume",
  cli: {
    path: "feature resume",
    section: "Worklog",
    arguments: "<id>",
    example: 'harbor feature resume feat_3f9a1c07b2d4 --note "why"',
  },
});

export const verifyFeature = defineOperation({
  ...defineTransition("feature.verified", "Mark an active feature as checked and ready to ship."),
  library: "featureVerify",
  cli: {
    path: "feature verify",
    section: "Worklog",
    arguments: "<id>",
    example: 'harbor feature verify feat_3f9a1c07b2d4 --note "why"',
  },
});

export const shipFeature = defineOperation({
  ...defineTransition("feature.shipped", "Ship a verified feature, which stops its cycle timer."),
  library: "featureShip",
  cli: {
    path: "feature ship",
    section: "Worklog",
    arguments: "<id>",
    example: 'harbor feature ship feat_3f9a1c07b2d4 --note "why"',
  },
});

export const reopenFeature = defineOperation({
  ...defineTransition("feature.reopened", "Reopen a verified, shipped or cancelled feature."),
  library: "featureReopen",
  cli: {
    path: "feature reopen",
    section: "Worklog",
    arguments: "<id>",
    example: 'harbor feature reopen feat_3f9a1c07b2d4 --note "why"',
  },
});

export const cancelFeature = defineOperation({
  ...defineTransition("feature.cancelled", "Cancel a feature, which stops its cycle timer."),
  library: "featureCancel",
  cli: {
    path: "feature cancel",
    section: "Worklog",
    arguments: "<id>",
    example: 'harbor feature cancel feat_3f9a1c07b2d4 --note "why"',
  },
});

export const recordScopeDecision = defineOperation({
  description: "Record a decision on what a feature includes.",
  input: featureInput.extend({
    text: defineTextField().describe("The piece of work"),
    decision: z.enum(DECISIONS).describe("What becomes of it"),
  }),
  permission: FEATURE_TOOL,
  library: "featureScope",
  cli: {
    path: "feature scope",
    section: "Worklog",
    arguments: "<id> <text>",
    example: 'harbor feature scope feat_3f9a1c07b2d4 "Refunds" --decision defer',
  },
  run: async ({ session_id, ...data }, context) => ({
    data: [toFeatureSummary(await recordFeatureEvent("feature.scoped", data, session_id, context))],
  }),
});

export const bindFeatureSession = defineOperation({
  description: "Bind a session to a feature.",
  input: featureInput.extend({
    source: name.optional().describe("The agent's client"),
    external_session: name.optional().describe("The client's own id for the session"),
    repo: directoryField.optional().describe("Another repository"),
    branch: name.optional().describe("The branch, if not the current one"),
  }),
  permission: FEATURE_TOOL,
  library: "featureBind",
  cli: {
    path: "feature bind",
    section: "Worklog",
    arguments: "<id>",
    example: "harbor feature bind feat_3f9a1c07b2d4 --session review-1 --model my-model",
  },
  async run({ session_id, ...input }, context) {
    const session = session_id ?? context.caller.session ?? input.external_session;
    if (!session)
      throw new HarborError(
        "invalid_input",
        "session_id is required",
        "Pass session_id, or set HARBOR_SESSION.",
      );
    const { root = input.repo && path.resolve(context.caller.workingDirectory, input.repo), branch } =
      await resolveWorkspace(input.repo, context);
    const data = { ...input, repo: root, branch: input.branch ?? branch };
    return {
      data: [
        {
          ...toFeatureSummary(await recordFeatureEvent("feature.bound", data, session, context)),
          session_id: session,
        },
      ],
    };
  },
});
