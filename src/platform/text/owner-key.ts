import { hash } from "node:crypto";

/** Returns a fixed-length key for a tuple of names, such as a scope, a tenant and a project. */
export const computeOwnerKey = (...parts: string[]): string =>
  hash("sha256", JSON.stringify(parts), "hex").slice(0, 24);

/** The tenant of a caller that specifies none. */
export const DEFAULT_TENANT = "local";
