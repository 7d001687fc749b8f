import * as z from "zod";
import { DECISIONS } from "../../../schemas/worklog.ts";
import { multiplexOperations } from "../../core/operation/index.ts";
import { listFeatures, showFeature } from "./find.ts";
import {
  bindFeatureSession,
  blockFeature,
  cancelFeature,
  checkpointFeature,
  FEATURE_TOOL,
  recordScopeDecision,
  reopenFeature,
  resumeFeature,
  shipFeature,
  startFeature,
  verifyFeature,
} from "./transitions.ts";

const defineOptionalText = (description: string) => z.string().optional().describe(description);

export const trackFeature = multiplexOperations(
  {
    description: "Track a feature across sessions, from start to ship.",
    mcp: { ...FEATURE_TOOL, group: "worklog", position: 1 },
  },
  {
    start: startFeature,
    list: listFeatures,
    show: showFeature,
    bind: bindFeatureSession,
    checkpoint: checkpointFeature,
    block: blockFeature,
    resume: resumeFeature,
    verify: verifyFeature,
    ship: shipFeature,
    reopen: reopenFeature,
    cancel: cancelFeature,
    scope: recordScopeDecision,
  },
  {
    id: defineOptionalText("The feature"),
    title: defineOptionalText("For start"),
    type: defineOptionalText("For start: feature, bug…"),
    size: defineOptionalText("For start: S, M, L"),
    budget: defineOptionalText("For start: time, such as 4h"),
    note: defineOptionalText("What happened"),
    text: defineOptionalText("For scope: the work"),
    decision: z.enum(DECISIONS).optional().describe("For scope"),
    model: defineOptionalText("Your model"),
  },
);
