import { hash } from "node:crypto";
import { compareText } from "../../../schemas/event.ts";

export const sha256 = (content: string | Uint8Array): string => hash("sha256", content, "hex");

const sortObjectKeys = (_: string, value: unknown) =>
  value && typeof value === "object" && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => compareText(a, b)))
    : value;

/** Hashes `value` as JSON, independent of key order. `namespace` separates the digests of different types. */
export const computeDigest = (namespace: string, value: unknown): string =>
  `sha256:${sha256(`${namespace}\0${JSON.stringify(value, sortObjectKeys)}`)}`;
