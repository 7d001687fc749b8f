/** An account's documents. The relay stores and returns their chunks without decrypting them. */
import { hash } from "node:crypto";
import { opaqueId, RelayRejectionError } from "../schemas/relay.ts";
import { MAX_DOCUMENT_BYTES, PURGE_EXTRA_QUOTA_BYTES } from "./limits.ts";
import type { Handlers, RequestContext } from "./request-context.ts";
import { chainChunks, listActiveBlobs, parseChunkCount } from "./store/index.ts";

const MAX_FETCH_BYTES = 4 << 20;

const computeTag = (value: unknown) => hash("sha256", JSON.stringify(value), "hex").slice(0, 32);

export async function appendWithinQuota(
  { accountStore, limits }: RequestContext,
  name: string,
  chunks: Uint8Array[],
  extraQuotaBytes = 0,
): Promise<string> {
  const stored = await accountStore.findDocument(name);
  if (stored?.retired) throw new RelayRejectionError("retired");
  const addedBytes = chunks.reduce((sum, { length }) => sum + length, 0);
  const exceedsQuota = (await accountStore.getUsedBytes()) + addedBytes > limits.quotaBytes + extraQuotaBytes;
  if (exceedsQuota || (stored?.bytes ?? 0) + addedBytes > MAX_DOCUMENT_BYTES)
    throw new RelayRejectionError("quota");
  const chained = chainChunks(stored?.head, chunks);
  await accountStore.appendChunks(name, chained);
  return chained.at(-1)?.position ?? "";
}

export const documentHandlers: Handlers<"list" | "fetch" | "store" | "retire"> = {
  async list({ unless }, { accountStore, record, now }) {
    const stored = (await accountStore.listDocuments()).filter(
      ({ name }) => opaqueId.safeParse(name).success,
    );
    const docs = stored
      .map(({ name, head, retired }) => ({ doc: name, head, retired }))
      .sort((a, b) => (a.doc < b.doc ? -1 : 1));
    const drops = listActiveBlobs(record, now).map(([id, { expires_at, claims }]) => [
      id,
      expires_at,
      claims,
    ]);
    const tag = computeTag(docs);
    return {
      tag,
      docs: tag === unless ? undefined : docs,
      drops_tag: drops.length > 0 ? computeTag(drops) : undefined,
    };
  },

  async fetch({ doc, after }, { accountStore }) {
    const [header] = await accountStore.readChunks(doc, 0, 1);
    const position = after ?? header?.position;
    const count = parseChunkCount(position);
    const [last] = count > 0 && count < 2 ** 31 ? await accountStore.readChunks(doc, count - 1, 1) : [];
    if (!header || !last || last.position !== position) return {};
    const chunks = await accountStore.readChunks(doc, count, MAX_FETCH_BYTES);
    const endPosition = (chunks.at(-1) ?? last).position;
    const more = endPosition !== (await accountStore.findDocument(doc))?.head;
    return {
      found: { header: header.bytes, chunks: chunks.map(({ bytes }) => bytes), position: endPosition, more },
    };
  },

  async store({ doc, header, chunks, purging }, context) {
    const before = (await context.accountStore.findDocument(doc))?.head || undefined;
    const after = await appendWithinQuota(
      context,
      doc,
      before ? chunks : [header, ...chunks],
      purging ? PURGE_EXTRA_QUOTA_BYTES : 0,
    );
    context.markChanged();
    return { before, after };
  },

  async retire({ doc, at }, { accountStore, markChanged }) {
    const stored = await accountStore.findDocument(doc);
    if (!stored || stored.retired) return { retired: true };
    if (stored.head !== at) return { retired: false };
    await accountStore.deleteDocument(doc, true);
    markChanged();
    return { retired: true };
  },
};
