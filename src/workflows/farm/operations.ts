export * from "./friends.ts";
export * from "./plots.ts";
export * from "./status.ts";
export * from "./telemetry.ts";
export * from "./tools.ts";
