/** Converts plots and crops to reply rows. */

import {
  BUCKETS,
  deriveGenome,
  getRipeTime,
  type Planting,
  type SessionCrop,
} from "../../../projections/farm/index.ts";
import { PLOTS } from "../../../schemas/farm.ts";
import { formatIsoTime } from "../../platform/text/index.ts";

export const toPlotRow = (plot_index: number, planting: Planting | null | undefined, now: number) => ({
  plot_index,
  crop_type: planting?.crop ?? null,
  planted_at: planting ? formatIsoTime(planting.planted_at) : null,
  ready_at: planting ? formatIsoTime(getRipeTime(planting)) : null,
  is_ready: planting ? getRipeTime(planting) <= now : false,
  remaining_seconds: planting ? Math.max(0, Math.ceil((getRipeTime(planting) - now) / 1000)) : 0,
  ...(planting?.clippings ? { forage_count: planting.clippings } : {}),
});

export type PlotRow = ReturnType<typeof toPlotRow> & { can_forage?: boolean };

export const toPlotRows = (plantings: (Planting | null)[], now: number): PlotRow[] =>
  Array.from({ length: PLOTS }, (_, index) =>
    toPlotRow(
      index,
      plantings.find((planting) => planting?.plot === index),
      now,
    ),
  );

export function toRevealedCropRow(id: string) {
  const { species, rarity, genome } = deriveGenome(id);
  return { id, display_name: `${genome.trait} ${species}`, species, rarity, genome };
}

function abbreviateCount(count: number): string {
  if (count >= 1e6) return `${count / 1e6}M`;
  if (count >= 1000) return `${count / 1000}k`;
  return String(count);
}

function formatBucket(kind: keyof typeof BUCKETS, index: number, unit = ""): string {
  const [from, to] = [BUCKETS[kind][index - 1], BUCKETS[kind][index]];
  if (from === undefined) return to === 1 ? "none" : `<${to}${unit}`;
  return to === undefined
    ? `${abbreviateCount(from)}${unit}+`
    : `${abbreviateCount(from)}-${abbreviateCount(to)}${unit}`;
}

function getGrowthStage(growth: number): "seed" | "sprout" | "bloom" {
  if (growth <= 1) return "seed";
  return growth <= 3 ? "sprout" : "bloom";
}

/** Omits the species and genome until the crop is revealed. */
export function toSessionCropRow(crop: SessionCrop) {
  const growth = crop.tools + crop.minutes + Math.max(crop.input_tokens, crop.output_tokens);
  const common = { id: crop.id, updated_at: formatIsoTime(crop.updated_at) };
  if (crop.revealed_at === null) {
    const stage = getGrowthStage(growth);
    return {
      ...common,
      display_name: "Mystery seed",
      rarity: "unrevealed" as const,
      stage,
      progress: Math.min(90, 5 + growth * 15),
    };
  }
  const receipt = {
    source: crop.source,
    ...(crop.model_family && { model_family: crop.model_family }),
    duration_bucket: formatBucket("minutes", crop.minutes, "m"),
    input_token_bucket: formatBucket("input_tokens", crop.input_tokens),
    output_token_bucket: formatBucket("output_tokens", crop.output_tokens),
    tool_bucket: formatBucket("tools", crop.tools),
  };
  return {
    ...toRevealedCropRow(crop.id),
    ...common,
    stage: "revealed" as const,
    progress: 100,
    revealed_at: formatIsoTime(crop.revealed_at),
    receipt,
  };
}

const NAME_ADJECTIVES = ["Amber", "Breezy", "Misty", "Quiet", "Salty", "Sunny", "Mossy", "Golden"];
const NAME_NOUNS = ["Cove", "Acre", "Hollow", "Meadow", "Point", "Orchard", "Inlet", "Field"];

/** Derives the display name from `code`, so that no name has to be shared. */
export const getFarmName = (code: string): string =>
  `${NAME_ADJECTIVES[code.charCodeAt(0) % NAME_ADJECTIVES.length]} ${NAME_NOUNS[code.charCodeAt(1) % NAME_NOUNS.length]}`;
