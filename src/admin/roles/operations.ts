export * from "./govern.ts";
