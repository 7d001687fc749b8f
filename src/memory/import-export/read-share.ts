import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { noteId } from "../../../schemas/fields.ts";
import {
  BlobKey,
  connectRemote,
  generateSecret,
  resolveLocation,
  shareToken,
} from "../../sync/remote/index.ts";
import type { ImportContext, IncomingNote } from "./incoming.ts";
import { readNotes } from "./read-notes.ts";

const content = z.object({
  notes: z.array(z.unknown()),
  corrections: z.array(z.object({ id: noteId, supersedes: z.array(noteId) })).default([]),
});

/** Requires no account: the claim request is signed with a single-use key. */
export async function readShare(
  token: string,
  insecure: boolean | undefined,
  importContext: ImportContext,
): Promise<IncomingNote[]> {
  const { location, account, secret } = shareToken.decode(token, "path");
  if (!("relay" in location))
    throw new HarborError("not_found", "path: this share token does not specify a relay");
  const key = new BlobKey(secret);
  const authClient = await connectRemote(resolveLocation({ relay: location.relay, insecure }, ""));
  const share = key.decrypt(
    "share",
    content,
    (await authClient.claim({ account, seed: generateSecret() }, key.id, "share token")).body,
  );
  if (!share)
    throw new HarborError(
      "damaged",
      "Cannot decrypt the share: it is damaged or altered",
      "Request a new share token.",
    );
  const incoming = await readNotes(
    share.notes.map((value, index) => ({ location: `the share's note ${index + 1}`, value })),
    importContext,
  );
  const supersededIds = new Map(share.corrections.map(({ id, supersedes }) => [id, supersedes]));
  return incoming.map((note) => ({ ...note, supersedes: supersededIds.get(note.data.id) ?? [] }));
}
