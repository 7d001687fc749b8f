/** Formats the farm for a terminal. */

import { formatCount } from "../src/platform/text/index.ts";
import type { FarmStatus, PlotRow } from "../src/workflows/farm/index.ts";

const CROP_ICONS = { wheat: "🌾", carrot: "🥕", tomato: "🍅" };
const STAGES = { seed: "🌰", sprout: "🌱", bloom: "🌿", revealed: "🌸" };

const formatBar = (ratio: number, cells: number) => "█".repeat(Math.floor(ratio * cells)).padEnd(cells, "░");
const formatCountdown = (seconds: number) =>
  `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;

export function formatPlot({
  plot_index,
  crop_type,
  planted_at,
  ready_at,
  is_ready,
  remaining_seconds,
  forage_count,
  can_forage,
}: PlotRow): string {
  if (!crop_type) return `  ${plot_index}  ·· empty`;
  const ratio = Math.max(
    0,
    1 - (remaining_seconds * 1000) / (Date.parse(ready_at ?? "") - Date.parse(planted_at ?? "")),
  );
  const state = [
    is_ready ? "ripe" : formatCountdown(remaining_seconds),
    forage_count && `${formatCount(forage_count, "clipping")} taken`,
    can_forage && "yours to forage",
  ];
  return `  ${plot_index}  ${is_ready ? CROP_ICONS[crop_type] : "🌱"} ${crop_type.padEnd(6)}  ${formatBar(ratio, 12)}  ${state.filter(Boolean).join(", ")}`;
}

function getNextStep({ plots, profile, crops }: FarmStatus): string {
  const [ripe, empty] = [plots.find((plot) => plot.is_ready), plots.find((plot) => !plot.crop_type)];
  if (ripe) return `harbor farm harvest ${ripe.plot_index}`;
  return empty && profile.coins >= crops.wheat.cost
    ? `harbor farm plant ${empty.plot_index} wheat`
    : "let it grow";
}

export function formatFarm(farm: FarmStatus): string {
  const { profile, social, today_usage: usage } = farm;
  const tokens = (usage?.input_tokens ?? 0) + (usage?.output_tokens ?? 0);
  const crops = farm.session_crops.map((crop) =>
    crop.stage === "revealed"
      ? `  ${STAGES.revealed} ${crop.display_name} (${crop.rarity}), grown by ${crop.receipt.source}`
      : `  ${STAGES[crop.stage]} ${crop.display_name}  ${formatBar(crop.progress / 100, 20)}  ${crop.stage}`,
  );
  const neighbours = social.neighbors.map(({ farm_code, display_name }) => `  ${farm_code}  ${display_name}`);
  return [
    [
      `${social.display_name} · level ${profile.level} · ${profile.xp}/${profile.next_level_xp} XP · ${formatCount(profile.coins, "coin")}${tokens ? ` · ${formatCount(tokens, "token")} today` : ""}`,
    ],
    farm.plots.map(formatPlot),
    crops.length > 0 ? ["Session crops", ...crops] : [],
    social.farm_code
      ? [
          `Your code is ${social.farm_code}; the farm is ${social.is_open ? "open" : "closed"} to friends.`,
          ...neighbours,
        ]
      : [],
    farm.void_actions.map(({ type, at, reason }) => `VOID ${type} at ${at}: ${reason}`),
    [`Next: ${getNextStep(farm)}`],
  ]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}
