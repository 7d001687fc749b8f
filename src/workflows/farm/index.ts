export { connectFarm, forageCrop, type NeighbourFarm, setFarmVisibility, visitFarm } from "./friends.ts";
export { getSessionCropId, parseClientSource, parseModelFamily, recordCropGrowth } from "./growing.ts";
export { harvestCrop, plantCrop } from "./plots.ts";
export type { PlotRow } from "./rows.ts";
export { type FarmStatus, getFarmStatus } from "./status.ts";
export { reportEvent } from "./telemetry.ts";
export { openFarmCard, playFarm } from "./tools.ts";

/** Imports the receiver lazily, so that other commands do not load the HTTP server. */
export const loadReceiver = () => import("./receiver.ts");
