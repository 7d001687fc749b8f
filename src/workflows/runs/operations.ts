export * from "./compare.ts";
export * from "./control.ts";
export * from "./prepare.ts";
export * from "./read.ts";
export * from "./start.ts";
