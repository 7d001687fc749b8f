import * as z from "zod";
import { type Farm, type FarmEntry, farmView, getDeduplicationKey } from "../../../projections/farm/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { CROP_TYPES, FARM, PLOTS } from "../../../schemas/farm.ts";
import { name } from "../../../schemas/fields.ts";
import { defineOperation } from "../../core/operation/index.ts";
import { createRandomId } from "../../platform/filesystem/index.ts";
import { FARM_TOOL, recordFarmAction, toFarmProfile } from "./actions.ts";
import { toPlotRow } from "./rows.ts";

export const plotIndex = z
  .int()
  .min(0)
  .max(PLOTS - 1)
  .describe(`The plot, 0 to ${PLOTS - 1}`);
export const cropType = z.enum(CROP_TYPES).describe("What to plant");

const plotInput = z.strictObject({
  plot_index: plotIndex,
  idempotency_key: name.optional().describe("Repeating a call with the same key does nothing"),
});

function isDuplicateAction(
  farm: Farm,
  key: string | undefined,
  isSame: (previousEntry: FarmEntry) => boolean,
): boolean {
  const deduplicationKey = getDeduplicationKey({ type: "", data: { key } });
  const previousEntry = deduplicationKey && farm.stateMachine.findAppliedEntry(deduplicationKey);
  if (previousEntry && !isSame(previousEntry))
    throw new HarborError("conflict", "idempotency_key was used for another action");
  return Boolean(previousEntry);
}

export const plantCrop = defineOperation({
  description: "Plant a crop in an empty plot.",
  input: plotInput.extend({ crop_type: cropType }),
  permission: FARM_TOOL,
  library: "farmPlant",
  cli: {
    path: "farm plant",
    section: "Home",
    arguments: "<plot_index> <crop_type>",
    example: "harbor farm plant 0 wheat",
  },
  run: ({ plot_index: plot, crop_type: crop, idempotency_key: key }, context) =>
    context.withLock(FARM, async () => {
      const before = await context.read(farmView);
      const duplicate = isDuplicateAction(
        before,
        key,
        ({ type, data }) => type === "crop.planted" && data.plot === plot && data.crop === crop,
      );
      const farmState = (
        duplicate
          ? before
          : await recordFarmAction(
              "crop.planted",
              { id: `plant_${createRandomId()}`, plot, crop, key },
              context,
            )
      ).getState();
      return {
        data: [
          {
            ...toPlotRow(plot, farmState.plots[plot], context.now()),
            profile: toFarmProfile(farmState),
            ...(duplicate && { duplicate }),
          },
        ],
      };
    }),
});

export const harvestCrop = defineOperation({
  description: "Harvest a ripe crop.",
  input: plotInput,
  permission: FARM_TOOL,
  library: "farmHarvest",
  cli: { path: "farm harvest", section: "Home", arguments: "<plot_index>", example: "harbor farm harvest 0" },
  run: ({ plot_index: plot, idempotency_key: key }, context) =>
    context.withLock(FARM, async () => {
      const farm = await context.read(farmView);
      const before = farm.getState();
      const duplicate = isDuplicateAction(
        farm,
        key,
        ({ type, data }) => type === "crop.harvested" && data.plot === plot,
      );
      const { id = "", crop = null } = duplicate ? {} : (before.plots[plot] ?? {});
      const after = duplicate
        ? before
        : (await recordFarmAction("crop.harvested", { id, plot, key }, context)).getState();
      const gains = { reward: after.coins - before.coins, xp: after.xp - before.xp };
      return {
        data: [
          {
            plot_index: plot,
            crop_type: crop,
            ...gains,
            profile: toFarmProfile(after),
            ...(duplicate && { duplicate }),
          },
        ],
      };
    }),
});
