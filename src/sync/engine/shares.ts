import * as z from "zod";
import { notesView } from "../../../projections/notes/index.ts";
import { type AccountKey, type Remote, RemoteError } from "../remote/index.ts";
import type { SyncConnection } from "./transfer.ts";

const label = z.object({ ids: z.array(z.string()) });

/** Returns the account's active shares, with the note IDs in each. */
export async function listActiveShares(remote: Remote, key: AccountKey) {
  return (await remote.listBlobs()).flatMap(({ label: encryptedLabel, ...drop }) => {
    const ids = key.decrypt(drop.drop, label, encryptedLabel)?.ids;
    return ids ? { ...drop, ids } : [];
  });
}

/** Deletes the shares that contain a forgotten or purged note, because a share is a copy of its notes. */
export async function deleteStaleShares({ remote, key, views }: SyncConnection): Promise<void> {
  for (const { drop, ids } of await listActiveShares(remote, key)) {
    const { reader: notes } = await views.open(notesView);
    if (!ids.some((id) => ["forgotten", "purged"].includes(notes.getStatus(id)))) continue;
    await remote.deleteBlob(drop).catch((error) => {
      // Another device has already deleted it.
      if (!(error instanceof RemoteError && error.reason === "unknown_drop")) throw error;
    });
  }
}
