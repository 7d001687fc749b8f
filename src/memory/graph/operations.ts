export * from "./graph.ts";
export * from "./groups.ts";
export * from "./link.ts";
export * from "./projects.ts";
