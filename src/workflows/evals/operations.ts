export * from "./compare.ts";
export * from "./consent.ts";
export * from "./findings.ts";
export * from "./propose.ts";
export * from "./references.ts";
export * from "./results.ts";
export * from "./run.ts";
export * from "./setup.ts";
