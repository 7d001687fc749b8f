export * from "./activity.ts";
export * from "./audit.ts";
export * from "./diff.ts";
export * from "./log.ts";
export * from "./rebuild.ts";
