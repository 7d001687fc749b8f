/** The farm's reducer. Every device applies the events in the total order, so all agree on which are void. */
import { stampToMillis } from "../../schemas/event.ts";
import { type CropType, type FarmStateEvents, PLOTS } from "../../schemas/farm.ts";
import type { Entry } from "../state-machine.ts";
import { deriveGenome } from "./genome.ts";
import {
  CLIPPING_REWARD,
  CROPS,
  computeYield,
  getRipeTime,
  MAX_NEIGHBOURS,
  STARTING_COINS,
} from "./rules.ts";

export type FarmEntry = Entry<FarmStateEvents>;

export interface Planting {
  id: string;
  plot: number;
  crop: CropType;
  planted_at: number;
  clippings: number;
}

export interface FarmState {
  coins: number;
  xp: number;
  plots: (Planting | null)[];
  neighbours: string[];
  /** Whether the farm is shared with other accounts. Undefined until the first `farm.shared` or `farm.connected`. */
  is_open?: boolean;
}

export const createFarmState = (): FarmState => ({
  coins: STARTING_COINS,
  xp: 0,
  plots: Array(PLOTS).fill(null),
  neighbours: [],
});

export function getDeduplicationKey({ type, data }: { type: string; data: unknown }): string | undefined {
  const { id, code, key }: Partial<Record<"id" | "code" | "key", string>> = Object(data);
  if (type === "crop.foraged") return `foraged ${code} ${id}`;
  if (type === "session.revealed") return `revealed ${id}`;
  return key === undefined ? undefined : `key ${key}`;
}

const addReward = (state: FarmState, { coins, xp }: { coins: number; xp: number }): FarmState => ({
  ...state,
  coins: state.coins + coins,
  xp: state.xp + xp,
});

export function applyFarmEvent(previous: FarmState | undefined, entry: FarmEntry): FarmState | string {
  const state = previous ?? createFarmState();
  const { plots, coins, neighbours } = state;
  const timestamp = stampToMillis(entry.stamp);
  switch (entry.type) {
    case "crop.planted": {
      const { id, plot, crop } = entry.data;
      const { cost } = CROPS[crop];
      if (plots[plot]) return `plot ${plot} already has ${plots[plot].crop} in it`;
      if (coins < cost) return `${crop} costs ${cost} coins, and the farm has ${coins}`;
      return {
        ...state,
        coins: coins - cost,
        plots: plots.with(plot, { id, plot, crop, planted_at: timestamp, clippings: 0 }),
      };
    }
    case "crop.harvested": {
      const { id, plot } = entry.data;
      const planting = plots[plot];
      if (planting?.id !== id) return `plot ${plot} ${planting ? "has another crop" : "is empty"}`;
      if (timestamp < getRipeTime(planting))
        return `the ${planting.crop} in plot ${plot} needs ${Math.ceil((getRipeTime(planting) - timestamp) / 1000)} s more`;
      return addReward(
        { ...state, plots: plots.with(plot, null) },
        { coins: computeYield(planting.crop, planting.clippings), xp: CROPS[planting.crop].xp },
      );
    }
    case "crop.clipped": {
      const { id, clippings } = entry.data;
      return {
        ...state,
        plots: plots.map((planting) =>
          planting?.id === id
            ? { ...planting, clippings: Math.max(planting.clippings, clippings) }
            : planting,
        ),
      };
    }
    case "crop.foraged":
      return addReward(state, CLIPPING_REWARD);
    case "session.revealed":
      return addReward(state, deriveGenome(entry.data.id));
    case "farm.shared":
      return { ...state, is_open: entry.data.is_open };
    case "farm.connected": {
      const updatedNeighbours = [...new Set([...neighbours, entry.data.code])];
      return updatedNeighbours.length > MAX_NEIGHBOURS
        ? `a farm has ${MAX_NEIGHBOURS} neighbours at most`
        : { ...state, neighbours: updatedNeighbours, is_open: state.is_open ?? true };
    }
  }
}
