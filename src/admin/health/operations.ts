export * from "./doctor.ts";
export * from "./status.ts";
