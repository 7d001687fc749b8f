export * from "./turns.ts";
