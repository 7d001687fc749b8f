import * as z from "zod";
import { defineEventType } from "./event.ts";

export const CREDENTIALS = "credentials";

export const credentialName = z
  .string()
  .regex(/^\w[\w.-]{0,63}$/, "must be up to 64 letters, digits, dots, dashes and underscores");

const credential = z.object({
  id: z.string(),
  name: z.string(),
  hosts: z.array(z.string()),
  /** `Name: Prefix`, or `Name` to send the bare secret. */
  header: z.string(),
  /** The id of the vault key that encrypted `sealed`. */
  key: z.string(),
  sealed: z.string(),
});

export type CredentialData = z.infer<typeof credential>;

const vault = { stream: CREDENTIALS, v: 1 };

export const vaultEvents = {
  "credential.stored": defineEventType({
    ...vault,
    data: credential,
    getEntityIds: ({ id }) => [id],
    purge: { kind: "credential", idField: "id", tombstoneType: "credential.deleted" },
  }),
  /** A purge: every replica erases the `credential.stored` events of `ids`. */
  "credential.deleted": defineEventType({
    ...vault,
    data: z.object({ ids: z.array(z.string()) }),
    getEntityIds: ({ ids }) => ids,
  }),
  /** One device's vault key, encrypted for the other devices of an account. */
  "vault.shared": defineEventType({
    ...vault,
    data: z.object({ key: z.string(), account: z.string(), sealed: z.string() }),
    getEntityIds: ({ key }) => [key],
  }),
};

/** `vault.json`. Without `key`, the key is in the system's keychain under `id`. */
export const vaultFile = z.object({ id: z.string(), key: z.hex().length(64).optional() });
