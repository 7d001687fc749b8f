export * from "./fetch.ts";
