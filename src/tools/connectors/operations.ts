export * from "./develop.ts";
export * from "./get.ts";
export * from "./install.ts";
