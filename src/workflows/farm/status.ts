import * as z from "zod";
import { CROPS, farmView } from "../../../projections/farm/index.ts";
import { stampToMillis } from "../../../schemas/event.ts";
import { asOf } from "../../../schemas/fields.ts";
import { type Context, defineOperation } from "../../core/operation/index.ts";
import { formatIsoTime } from "../../platform/text/index.ts";
import { OPEN_TOOL, toFarmProfile } from "./actions.ts";
import { getOwnFarmCode } from "./friends.ts";
import { getFarmName, toPlotRows, toSessionCropRow } from "./rows.ts";
import { TelemetryStore } from "./telemetry-store.ts";

const MAX_SESSION_CROPS = 5;
const MAX_VOID_ACTIONS = 3;
const VOID_SHOWN_MS = 7 * 86_400_000;

async function buildFarmStatus(as_of: string | undefined, context: Context) {
  const farm = await context.read(farmView, as_of);
  const now = await context.getReferenceTime(as_of);
  const farmState = farm.getState();
  const farm_code = getOwnFarmCode(context.log.home);
  return {
    profile: toFarmProfile(farmState),
    plots: toPlotRows(farmState.plots, now),
    crops: CROPS,
    session_crops: farm.listSessionCrops(MAX_SESSION_CROPS).map(toSessionCropRow),
    ...(!as_of && {
      today_usage: context.getService(TelemetryStore).getRecentUsage(new Date(now).setHours(0, 0, 0, 0)),
    }),
    social: {
      farm_code,
      display_name: farm_code ? getFarmName(farm_code) : "Harbor Farm",
      is_open: farmState.is_open ?? false,
      neighbors: farmState.neighbours.map((code) => ({ farm_code: code, display_name: getFarmName(code) })),
    },
    void_actions: farm
      .listVoidActions(MAX_VOID_ACTIONS)
      .filter(({ stamp }) => now - stampToMillis(stamp) < VOID_SHOWN_MS)
      .map(({ id, type, stamp, reason }) => ({ id, type, at: formatIsoTime(stampToMillis(stamp)), reason })),
    server_time: formatIsoTime(now),
  };
}

export type FarmStatus = Awaited<ReturnType<typeof buildFarmStatus>>;

export const getFarmStatus = defineOperation({
  description: "Show the farm: coins, plots, session crops and neighbours.",
  input: z.strictObject(asOf),
  permission: OPEN_TOOL,
  library: "farmStatus",
  web: "farm",
  cli: {
    path: "farm status",
    section: "Home",
    verbDescription: "Play the farm that your agents' sessions grow.",
    example: "harbor farm status",
  },
  run: async ({ as_of }, context) => ({ data: [await buildFarmStatus(as_of, context)] }),
});
