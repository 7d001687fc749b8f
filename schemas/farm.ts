import * as z from "zod";
import { defineEventType } from "./event.ts";

export const FARM = "farm";
export const PLOTS = 6;
export const CROP_TYPES = ["wheat", "carrot", "tomato"] as const;

export type CropType = (typeof CROP_TYPES)[number];

const plot = z
  .int()
  .min(0)
  .max(PLOTS - 1);
const cropType = z.enum(CROP_TYPES);
const bucketIndex = z.int().min(0).max(20);
const sessionCropId = z.string().regex(/^crop_[0-9a-f]{24}$/);

/** The only data stored for a session. Each count is a bucket index, never the exact value. */
const sessionCrop = z.object({
  id: sessionCropId,
  source: z.string(),
  model_family: z.string().optional(),
  minutes: bucketIndex,
  input_tokens: bucketIndex,
  output_tokens: bucketIndex,
  tools: bucketIndex,
});

export type SessionCropData = z.infer<typeof sessionCrop>;

function listFarmEntityIds(data: object): string[] {
  if ("id" in data) return [String(data.id)];
  return "code" in data ? [String(data.code)] : [];
}

const defineFarmEvent = <Data extends object>(data: z.ZodType<Data>) =>
  defineEventType<Data>({ stream: FARM, v: 1, data, getEntityIds: listFarmEntityIds });

/** The events that do not commute. */
export const farmStateEvents = {
  "crop.planted": defineFarmEvent(
    z.object({ id: z.string(), plot, crop: cropType, key: z.string().optional() }),
  ),
  "crop.harvested": defineFarmEvent(z.object({ id: z.string(), plot, key: z.string().optional() })),
  /** `clippings` is the relay's visitor count for one of this farm's crops. */
  "crop.clipped": defineFarmEvent(z.object({ id: z.string(), clippings: z.int().min(1) })),
  "crop.foraged": defineFarmEvent(z.object({ id: z.string(), code: z.string() })),
  "farm.shared": defineFarmEvent(z.object({ is_open: z.boolean() })),
  "farm.connected": defineFarmEvent(z.object({ code: z.string() })),
  "session.revealed": defineFarmEvent(sessionCrop),
};

export type FarmStateEvents = typeof farmStateEvents;

export const farmEvents = { ...farmStateEvents, "session.grew": defineFarmEvent(sessionCrop) };

/** The only data shared with friends. It is untrusted input from another account, so every field is bounded. */
export const publicFarm = z.object({
  level: z.int().min(1),
  plots: z
    .array(
      z.object({
        id: z.string().max(40),
        plot,
        crop: cropType,
        planted_at: z.int().min(0).max(4e12),
        clippings: z.int().min(0),
      }),
    )
    .max(PLOTS),
  revealed: z.array(sessionCropId).max(50),
});

export type PublicFarm = z.infer<typeof publicFarm>;

/** One line of a file under `telemetry/`. */
export const telemetryRecord = z.object({
  /** A digest for deduplication. */
  id: z.string(),
  at: z.number(),
  source: z.string(),
  model_family: z.string().optional(),
  input_tokens: z.number().optional(),
  output_tokens: z.number().optional(),
  tools: z.number().optional(),
  yields: z.boolean().optional(),
});

export type TelemetryRecord = z.infer<typeof telemetryRecord>;

/** `receiver.json`. */
export const receiver = z.object({ port: z.int(), token: z.string().min(32) });
