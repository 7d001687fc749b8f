import { hash, randomBytes } from "node:crypto";
import * as z from "zod";
import { type Key, keysView } from "../../projections/keys.ts";
import { HarborError } from "../../schemas/envelope.ts";
import { name } from "../../schemas/fields.ts";
import { type Context, createEventDraft, defineOperation } from "../core/operation/index.ts";
import { createRandomId } from "../platform/filesystem/index.ts";
import { formatIsoTime, quoteValue } from "../platform/text/index.ts";

/** API keys have 384 random bits, so an unsalted hash is sufficient for storage. */
const hashApiKey = (secret: string) => hash("sha256", secret, "hex");

export const findApiKey = async (secret: string, context: Context): Promise<Key | undefined> =>
  (await context.read(keysView)).findByDigest(hashApiKey(secret));

export const createKey = defineOperation({
  description: "Create a gateway API key. The key is shown only once.",
  input: z.strictObject({
    name: name.describe("The key's owner, recorded as the author of its writes"),
    role: name.optional().describe("The role applied to its calls"),
  }),
  library: "keysCreate",
  cli: {
    path: "keys create",
    section: "Connectors",
    verbDescription: "Create, list and revoke gateway API keys.",
    example: "harbor keys create --name support-bot --role analyst",
  },
  async run(input, context) {
    if (input.role) await context.resources.policies.loadRole(input.role);
    const key = `hbk_${randomBytes(48).toString("base64url")}`;
    const id = `key_${createRandomId(12)}`;
    await context.commit([createEventDraft("key.created", { id, ...input, sha256: hashApiKey(key) })]);
    return { data: [{ id, name: input.name, role: input.role ?? null, key }] };
  },
});

export const listKeys = defineOperation({
  description: "List the gateway's keys.",
  input: z.strictObject({}),
  library: "keysList",
  cli: { path: "keys list", section: "Connectors", example: "harbor keys list" },
  run: async (_input, context) => ({
    data: (await context.read(keysView))
      .listKeys()
      .map((key) => ({ ...key, created_at: formatIsoTime(key.created_at) })),
  }),
});

export const revokeKey = defineOperation({
  description: "Revoke a key. A running gateway rejects it from the next call.",
  input: z.strictObject({ id: name.describe("A key id, or a name to revoke every key with that name") }),
  library: "keysRevoke",
  cli: {
    path: "keys revoke",
    section: "Connectors",
    arguments: "<id>",
    example: "harbor keys revoke support-bot",
  },
  async run({ id }, context) {
    const matchingKeys = (await context.read(keysView))
      .listKeys()
      .filter((key) => key.id === id || key.name === id);
    if (matchingKeys.length === 0)
      throw new HarborError(
        "not_found",
        `id: key ${quoteValue(id)} not found`,
        'Run "harbor keys list" to list the keys.',
      );
    await context.commit(matchingKeys.map((key) => createEventDraft("key.revoked", { id: key.id })));
    return { data: matchingKeys.map((key) => ({ id: key.id, name: key.name, revoked: true })) };
  },
});
