import {
  type Farm,
  type FarmState,
  farmView,
  getLevel,
  getRequiredXp,
} from "../../../projections/farm/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import type { DataOf } from "../../../schemas/event.ts";
import { FARM, type FarmStateEvents } from "../../../schemas/farm.ts";
import { type Context, createEventDraft, decideAndCommit } from "../../core/operation/index.ts";

export const FARM_TOOL = { name: "harbor_farm", effect: "adds" } as const;
export const OPEN_TOOL = { name: "harbor_farm_open", effect: "reads" } as const;

export const toFarmProfile = ({ coins, xp }: FarmState) => ({
  level: getLevel(xp),
  xp,
  next_level_xp: getRequiredXp(getLevel(xp) + 1),
  coins,
});

const createConflictError = (reason: string) =>
  new HarborError(
    "conflict",
    reason.replace(/^./, (first) => first.toUpperCase()),
  );

/** Appends the action if the game rules allow it, and returns the updated farm. */
export function recordFarmAction<Type extends keyof FarmStateEvents>(
  type: Type,
  data: DataOf<FarmStateEvents[Type]>,
  context: Context,
): Promise<Farm> {
  return decideAndCommit(context, {
    view: farmView,
    entity: FARM,
    event: createEventDraft(type, data),
    createError: createConflictError,
  });
}
