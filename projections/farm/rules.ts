/** Game constants. Changing one changes the state derived from stored events, so it requires a new event version. */
import type { CropType } from "../../schemas/farm.ts";

export const CROPS: Record<
  CropType,
  { name: string; cost: number; reward: number; xp: number; grow_seconds: number }
> = {
  wheat: { name: "Wheat", cost: 5, reward: 12, xp: 4, grow_seconds: 60 },
  carrot: { name: "Carrot", cost: 8, reward: 22, xp: 9, grow_seconds: 180 },
  tomato: { name: "Tomato", cost: 12, reward: 35, xp: 16, grow_seconds: 300 },
};

export const STARTING_COINS = 30;
export const MAX_VISITORS = 3;
export const MAX_NEIGHBOURS = 50;
export const CLIPPING_REWARD = { coins: 2, xp: 1 };

export const getRequiredXp = (level: number): number => 50 * (level - 1) ** 2;
export const getLevel = (xp: number): number => Math.floor(Math.sqrt(xp / 50)) + 1;

export const getRipeTime = ({ crop, planted_at }: { crop: CropType; planted_at: number }): number =>
  planted_at + CROPS[crop].grow_seconds * 1000;

/** Returns the harvest reward of `crop`, which `clippings` reduce by at most 20%. */
export function computeYield(crop: CropType, clippings: number): number {
  const { reward } = CROPS[crop];
  return reward - Math.floor((reward * Math.min(clippings, MAX_VISITORS)) / (5 * MAX_VISITORS));
}

/** `odds` is a percentage. */
export const RARITIES = [
  {
    rarity: "common",
    odds: 60,
    coins: 3,
    xp: 5,
    species: ["Sea Thrift", "Dune Clover", "Samphire", "Marram Tuft"],
  },
  { rarity: "uncommon", odds: 28, coins: 5, xp: 8, species: ["Lantern Poppy", "Tide Fern", "Pebble Melon"] },
  { rarity: "rare", odds: 10, coins: 9, xp: 15, species: ["Compass Rose", "Foghorn Lily", "Anchor Vine"] },
  { rarity: "epic", odds: 2, coins: 20, xp: 40, species: ["Lighthouse Orchid", "Kraken Kelp"] },
] as const;

/** The lower bound of each bucket after the first. */
export const BUCKETS = {
  minutes: [5, 30, 120],
  input_tokens: [1, 10_000, 100_000, 1_000_000],
  output_tokens: [1, 1000, 10_000, 100_000],
  tools: [1, 10, 50, 200],
};
