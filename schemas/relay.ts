/**
 * The protocol between a device and a relay. Each WebSocket frame is one MessagePack map.
 * A later release may add fields, calls, rejection reasons and notifications without a new protocol version.
 */
import * as z from "zod";

export const RELAY_PROTOCOL = 1;
export const MAX_FRAME_BYTES = 64 << 20;
export const MAX_BLOB_TTL_SECONDS = 90 * 86_400;

const bytes = z.custom<Uint8Array>((value) => value instanceof Uint8Array);
const shortBytes = bytes.refine((value) => value.length <= 1024);

/** The id of an account, a document or a shared blob ("drop" on the wire). */
export const opaqueId = z.string().regex(/^[0-9a-f]{32}$/);
/** An Ed25519 public key. */
const device = z.string().regex(/^[0-9a-f]{64}$/);
/** A document's chunk count and a hash chain of its chunks, so that a device detects a relay rollback. */
const position = z.string().max(100);

const authFields = { account: opaqueId, device, signature: shortBytes };
const emptyReply = z.object({});
const storeReply = z.object({ before: position.optional(), after: position });

const listedDocument = z.object({ doc: opaqueId, head: position, retired: z.boolean() });
const listedDevice = z.object({
  device,
  name: shortBytes,
  added_at: z.number(),
  seen_at: z.number(),
  revoked: z.boolean(),
});
const listedBlob = z.object({ drop: opaqueId, label: bytes, expires_at: z.number(), claims: z.int() });

const defineCall = <Request extends z.ZodRawShape, Reply extends z.ZodType>(
  request: Request,
  reply: Reply,
) => ({
  request: z.object(request),
  reply,
});

export const relayCalls = {
  signup: defineCall(
    { ...authFields, token: z.string().max(1024), name: shortBytes, recovery: device },
    emptyReply,
  ),
  login: defineCall(authFields, emptyReply),
  /** Signed by the recovery key, which authorizes no other call. */
  recover: defineCall({ ...authFields, enrols: device, name: shortBytes }, emptyReply),
  /** Downloads a shared blob. An invite also enrolls the claimant's key, and counts each claimant once. */
  claim: defineCall({ ...authFields, drop: opaqueId }, z.object({ body: bytes, claims: z.int() })),

  /** Omits `docs` if `tag` equals `unless`. `drops_tag` changes with the reply to `drops`, and is absent if that is empty. */
  list: defineCall(
    { unless: z.string().max(100).optional() },
    z.object({ tag: z.string(), docs: z.array(listedDocument).optional(), drops_tag: z.string().optional() }),
  ),
  /** Omits `found` if the relay does not have the position `after`. */
  fetch: defineCall(
    { doc: opaqueId, after: position.optional() },
    z.object({
      found: z.object({ header: bytes, chunks: z.array(bytes), position, more: z.boolean() }).optional(),
    }),
  ),
  store: defineCall(
    {
      doc: opaqueId,
      header: shortBytes,
      chunks: z.array(bytes.refine((value) => value.length > 0)).min(1),
      purging: z.boolean(),
    },
    storeReply,
  ),
  /** One round of automerge-repo sync messages for `doc`. */
  reconcile: defineCall(
    { doc: opaqueId, first: z.boolean(), messages: z.array(bytes).max(16) },
    z.object({ messages: z.array(bytes).max(16) }),
  ),
  /** Stores the changes received during reconciliation, and returns the resulting position and heads. */
  settle: defineCall({ doc: opaqueId }, z.object({ position, heads: z.string() })),
  /** Has no effect if the document extends past `at`, because the caller has not copied those events. */
  retire: defineCall({ doc: opaqueId, at: position.optional() }, z.object({ retired: z.boolean() })),

  devices: defineCall({}, z.object({ devices: z.array(listedDevice), bytes: z.number(), quota: z.number() })),
  /** Sets the encrypted device name. A joining device obtains the encryption key only from its claim. */
  rename: defineCall({ name: shortBytes }, emptyReply),
  revoke: defineCall({ device }, emptyReply),
  drop: defineCall(
    {
      drop: opaqueId,
      body: bytes,
      label: bytes,
      seconds: z.int().min(1).max(MAX_BLOB_TTL_SECONDS),
      most_claims: z.int().min(1).max(100).optional(),
      enrols: z.boolean(),
      /** If true, replaces an existing blob with this id. */
      replaces: z.boolean().optional(),
    },
    z.object({ expires_at: z.number() }),
  ),
  drops: defineCall({}, z.object({ drops: z.array(listedBlob) })),
  undrop: defineCall({ drop: opaqueId }, emptyReply),
  /** Registers `name` as an alias of this account, for codes that are too short to contain an account id. */
  signpost: defineCall({ name: opaqueId }, emptyReply),
  follow: defineCall({ name: opaqueId }, z.object({ account: opaqueId.optional() })),
};

export type CallName = keyof typeof relayCalls;
export type CallRequest<Name extends CallName> = z.infer<(typeof relayCalls)[Name]["request"]>;
export type CallReply<Name extends CallName> = z.infer<(typeof relayCalls)[Name]["reply"]>;

export const requestFrame = z.object({ id: z.int(), call: z.string(), with: z.unknown() });

export const rejectionReasons = z.enum([
  "bad_token",
  "account_exists",
  "unknown_account",
  "unknown_device",
  "revoked",
  "unknown_drop",
  "expired_drop",
  "used_drop",
  "quota",
  "too_many",
  "retired",
  "unknown_call",
  "failed",
]);

export type RejectionReason = z.infer<typeof rejectionReasons>;

export const relayFrame = z.union([
  z.object({ id: z.int(), refused: z.string() }),
  z.object({ id: z.int(), reply: z.object({}).loose() }),
  // A notification, such as `{changed: true}`. Any notification makes the device check for changes.
  z.object({ id: z.undefined().optional() }),
]);

/** The first frame. Its shape is the same in every version; a relay that supports several reports the oldest. */
export const greeting = z.object({ protocol: z.int(), challenge: z.string().max(100) });

/** Builds the message that a device signs to authenticate to the relay that sent `challenge`. */
export const buildChallengeMessage = (account: string, challenge: string): string =>
  `harbor relay ${RELAY_PROTOCOL} ${account} ${challenge}`;

/** A request that the relay rejected, with the `reason` sent on the wire. */
export class RelayRejectionError extends Error {
  readonly reason: RejectionReason;

  constructor(reason: RejectionReason) {
    super(reason);
    this.reason = reason;
  }
}
