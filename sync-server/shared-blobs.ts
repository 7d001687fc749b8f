/** A shared blob ("drop" on the wire) is ciphertext that anyone with its id can claim, until its expiry or claim limit. */
import { RelayRejectionError } from "../schemas/relay.ts";
import { appendWithinQuota } from "./documents.ts";
import { MAX_BLOBS } from "./limits.ts";
import type { Handlers } from "./request-context.ts";
import {
  type AccountRecord,
  type AccountStore,
  BLOB_RETENTION_MS,
  listActiveBlobs,
  type SharedBlob,
  type Store,
} from "./store/index.ts";

const getBlobDocumentName = (blobId: string) => `drop-${blobId}`;

export async function deleteBlobs(
  accountStore: AccountStore,
  record: AccountRecord,
  shouldDelete: (blob: SharedBlob, id: string) => boolean,
): Promise<void> {
  for (const [id, blob] of Object.entries(record.drops)) {
    if (!shouldDelete(blob, id)) continue;
    await accountStore.deleteDocument(getBlobDocumentName(id), false);
    delete record.drops[id];
  }
  await accountStore.saveRecord(record);
}

async function eraseExpiredBlobs(
  accountStore: AccountStore,
  record: AccountRecord,
  now: number,
): Promise<void> {
  const isStale = (blob: SharedBlob) => blob.expires_at + BLOB_RETENTION_MS <= now;
  const expiredBlobs = Object.entries(record.drops).filter(
    ([, blob]) => blob.expires_at <= now && (!blob.emptied || isStale(blob)),
  );
  for (const [id, blob] of expiredBlobs) {
    await accountStore.deleteDocument(getBlobDocumentName(id), false);
    blob.emptied = true;
  }
  if (expiredBlobs.length > 0) await deleteBlobs(accountStore, record, isStale);
}

export async function removeExpiredBlobs(store: Store, now: number): Promise<void> {
  const failures: unknown[] = [];
  for (const account of await store.listExpiringAccounts(now)) {
    await store
      .withAccount(account, async (accountStore) => {
        const record = await accountStore.readRecord();
        if (record) await eraseExpiredBlobs(accountStore, record, now);
      })
      .catch((error) => failures.push(error));
  }
  // Throw after the loop, so that one corrupt account does not block the cleanup of the others.
  if (failures.length > 0) throw failures[0];
}

/** Counts the claim in `record`, which the caller must save. A repeated claim by a recorded `claimant` is not counted. */
export async function claimBlob(
  accountStore: AccountStore,
  record: AccountRecord,
  id: string,
  claimant: string,
  now: number,
) {
  const blob = record.drops[id];
  if (!blob) throw new RelayRejectionError("unknown_drop");
  const isRepeat = blob.claimants.includes(claimant);
  if (!isRepeat && blob.claims >= (blob.most_claims ?? Number.POSITIVE_INFINITY))
    throw new RelayRejectionError("used_drop");
  if (blob.expires_at <= now) throw new RelayRejectionError("expired_drop");
  const [body] = await accountStore.readChunks(getBlobDocumentName(id), 1, 1);
  if (!body) throw new RelayRejectionError("unknown_drop");
  if (!isRepeat) blob.claims++;
  if (!isRepeat && blob.most_claims) blob.claimants.push(claimant);
  return { body: body.bytes, enrols: blob.enrols, claims: blob.claims };
}

export const blobHandlers: Handlers<"drop" | "drops" | "undrop"> = {
  async drop({ drop, label, body, seconds, most_claims, enrols, replaces }, context) {
    const { accountStore, record, device, now } = context;
    if (replaces && record.drops[drop]) await deleteBlobs(accountStore, record, (_, id) => id === drop);
    const activeBlobs = Object.values(record.drops).filter(({ expires_at }) => expires_at > now);
    if (
      activeBlobs.length >= MAX_BLOBS ||
      Object.keys(record.drops).length >= MAX_BLOBS * 5 ||
      record.drops[drop]
    )
      throw new RelayRejectionError("too_many");
    await appendWithinQuota(context, getBlobDocumentName(drop), [label, body]);
    const expires_at = now + seconds * 1000;
    record.drops[drop] = {
      by: device,
      expires_at,
      enrols,
      most_claims: enrols ? 1 : most_claims,
      claimants: [],
      claims: 0,
    };
    await accountStore.saveRecord(record);
    return { expires_at };
  },

  async drops(_request, { accountStore, record, now }) {
    const drops = [];
    for (const [drop, { expires_at, claims }] of listActiveBlobs(record, now)) {
      const [label] = await accountStore.readChunks(getBlobDocumentName(drop), 0, 1);
      if (label) drops.push({ drop, label: label.bytes, expires_at, claims });
    }
    return { drops };
  },

  async undrop({ drop }, { accountStore, record }) {
    if (!record.drops[drop]) throw new RelayRejectionError("unknown_drop");
    await deleteBlobs(accountStore, record, (_, id) => id === drop);
    return {};
  },
};
