export * from "./account.ts";
export * from "./enable.ts";
export * from "./join.ts";
export * from "./streams.ts";
