export * from "./directory.ts";
export * from "./export.ts";
export * from "./find.ts";
export * from "./get.ts";
export * from "./import.ts";
export * from "./manage.ts";
export * from "./propose.ts";
