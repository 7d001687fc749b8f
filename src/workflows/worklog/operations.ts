export * from "./finalize.ts";
export * from "./find.ts";
export * from "./report.ts";
export * from "./tool.ts";
export * from "./transitions.ts";
