/** Session crops. An event is written only when a count enters a new bucket, or the agent first yields. */
import { hash } from "node:crypto";
import { BUCKETS, farmView } from "../../../projections/farm/index.ts";
import { FARM, type SessionCropData } from "../../../schemas/farm.ts";
import { type Context, createEventDraft } from "../../core/operation/index.ts";
import { FARM_TOOL } from "./actions.ts";

type Kind = keyof typeof BUCKETS;

/** Cumulative usage of a session. */
export interface Growth extends Partial<Record<Kind, number>> {
  source: string;
  model_family?: string | undefined;
  /** True if the agent has returned control to the user or exited. */
  yields?: boolean | undefined;
}

const KINDS = Object.keys(BUCKETS) as Kind[];

/** Hashes `session`, because the farm is synced and visible to visitors. */
export const getSessionCropId = (session: string): string =>
  `crop_${hash("sha256", `harbor crop ${session}`, "hex").slice(0, 24)}`;

// Only allowlisted names are stored, so that no caller-supplied text reaches the log.
export const parseModelFamily = (model = ""): string | undefined =>
  /claude|gpt|gemini|llama|mistral|qwen|deepseek|grok|kimi|glm/.exec(model.toLowerCase())?.[0];
export const parseClientSource = (client = ""): string =>
  /claude-code|claude|codex|gemini|cursor|openclaw/.exec(client.toLowerCase())?.[0] ?? "agent";

export const getBucketIndexes = (growth: Partial<Record<Kind, number>>) =>
  Object.fromEntries(
    KINDS.map((kind) => [kind, BUCKETS[kind].filter((threshold) => (growth[kind] ?? 0) >= threshold).length]),
  ) as Record<Kind, number>;

export function recordCropGrowth(id: string, growth: Growth, context: Context): Promise<void> {
  return context.withLock(FARM, async () => {
    if (context.role.getToolDenialReason(FARM_TOOL)) return;
    const farm = await context.read(farmView);
    const storedCrop = farm.getSessionCrop(id);
    const data: SessionCropData = {
      id,
      source: growth.source,
      model_family: growth.model_family,
      ...getBucketIndexes(growth),
    };
    const isRevealing = growth.yields && !storedCrop?.revealed_at;
    if (storedCrop && !isRevealing && KINDS.every((kind) => data[kind] <= storedCrop[kind])) return;
    const { stream, ...event } = createEventDraft(isRevealing ? "session.revealed" : "session.grew", data, {
      after: farm.getLastStamp(),
    });
    await context.log.append(stream, [context.log.createEvent(event)]);
  });
}
