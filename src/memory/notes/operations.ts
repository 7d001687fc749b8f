export * from "./forget.ts";
export * from "./pin.ts";
export * from "./purge.ts";
export * from "./recall.ts";
export * from "./remember.ts";
export * from "./restore.ts";
