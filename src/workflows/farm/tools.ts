import * as z from "zod";
import { defineOperation, multiplexOperations } from "../../core/operation/index.ts";
import { FARM_TOOL, OPEN_TOOL } from "./actions.ts";
import { connectFarm, forageCrop, visitFarm } from "./friends.ts";
import { createUsageListener } from "./listener.ts";
import { cropType, harvestCrop, plantCrop, plotIndex } from "./plots.ts";
import { getFarmStatus } from "./status.ts";

export const playFarm = multiplexOperations(
  {
    description: "Play the user's farm game, if asked.",
    mcp: { ...FARM_TOOL, group: "farm", position: 1, unlisted: ["idempotency_key"] },
    createListener: createUsageListener,
  },
  {
    status: getFarmStatus,
    plant: plantCrop,
    harvest: harvestCrop,
    connect: connectFarm,
    visit: visitFarm,
    forage: forageCrop,
  },
  {
    plot_index: plotIndex.optional(),
    crop_type: cropType.optional(),
    farm_code: z.string().optional().describe("A friend's code"),
    idempotency_key: z.string().optional().describe("Makes a retry safe"),
  },
  "status",
);

export const openFarmCard = defineOperation({
  description: "Show the user's farm.",
  input: z.strictObject({}),
  mcp: { ...OPEN_TOOL, group: "farm", position: 2, card: "farm" },
  run: (_input, context) => getFarmStatus.run({}, context),
});
