import * as z from "zod";
import { type Notes, notesView } from "../../../projections/notes/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { name, noteIds, time } from "../../../schemas/fields.ts";
import { MAX_FRAME_BYTES } from "../../../schemas/relay.ts";
import { type Context, defineOperation } from "../../core/operation/index.ts";
import { iterateNoteLines } from "../../memory/import-export/index.ts";
import { listMatchingProjects, requireCurrentNote } from "../../memory/notes/index.ts";
import { createTooLargeError, formatIsoTime, quoteValue } from "../../platform/text/index.ts";
import { listActiveShares, requireSyncAccount, withRemote } from "../../sync/engine/index.ts";
import { BlobKey, generateSecret, parseTtlSeconds, shareToken } from "../../sync/remote/index.ts";

const MAX_SHARE_BYTES = MAX_FRAME_BYTES / 2;
const MAX_LISTED_IDS = 20;

const shareInput = z.strictObject({
  ids: noteIds.optional().describe("Note ids"),
  topic: name.optional().describe("All its notes here"),
  project: name
    .optional()
    .describe('Every note of this project, or of the topic in it: "." is the current one'),
  ttl: time.default("24h").describe("How long the token is valid"),
});

const formatShareId = (drop: string) => `shr_${drop.slice(0, 12)}`;
/** A project's share excludes global notes, which are often personal. */
async function selectNoteIds(
  { ids = [], topic, project }: z.output<typeof shareInput>,
  notes: Notes,
  context: Context,
): Promise<string[]> {
  const hasIds = ids.length > 0;
  const hasFilter = Boolean(topic || project);
  if (hasIds === hasFilter)
    throw new HarborError("invalid_input", "specify either ids, or a topic or project");
  if (hasIds) return ids.map((id) => requireCurrentNote(notes, id, "ids").id);
  const filter = {
    topic: topic ? [topic] : undefined,
    project: await listMatchingProjects(project ?? ".", notes, context),
  };
  const matchingIds = notes.listIds(filter, "current").reverse();
  if (matchingIds.length > 0) return matchingIds;
  throw new HarborError(
    "not_found",
    topic
      ? `topic: the project has no notes with the topic ${quoteValue(topic)}`
      : `project: ${quoteValue(project ?? ".")} has no notes`,
  );
}

/** Lists the ids of each note's superseded versions, any of which the receiver may have from another share. */
function listCorrections(ids: Set<string>, notes: Notes): { id: string; supersedes: string[] }[] {
  return [...ids].flatMap((id) => {
    const earlierIds = notes.graph
      .includeDuplicates([id])
      .flatMap((noteId) => notes.graph.listEarlierVersions(noteId));
    const supersedes = [...new Set(earlierIds)].filter(
      (earlierId) => !notes.graph.hasCorrectionPath(id, earlierId),
    );
    return supersedes.length > 0 ? [{ id, supersedes }] : [];
  });
}

export const createShare = defineOperation({
  description: "Create a token that lets anyone import a copy of these notes until it expires.",
  input: shareInput,
  library: "share",
  cli: {
    path: "share",
    section: "Sync",
    arguments: "[ids...]",
    example: "harbor share mem_4k2x9q7w1m3b5d --ttl 2d",
  },
  async run(input, context) {
    const syncAccount = requireSyncAccount(context.home);
    const seconds = await parseTtlSeconds(input.ttl);
    const notes = await context.read(notesView);
    const ids = new Set(await selectNoteIds(input, notes, context));
    const secret = generateSecret();
    const key = new BlobKey(secret);
    // Omits `pinned`, so that the sender cannot control the top of the recipient's context brief.
    const lines = [...iterateNoteLines(ids, notes)].map(({ pinned, ...line }) => line);
    const body = key.encrypt("share", { notes: lines, corrections: listCorrections(ids, notes) });
    if (body.length > MAX_SHARE_BYTES) throw createTooLargeError("The share", MAX_SHARE_BYTES);
    return withRemote(syncAccount, async (remote, account) => {
      const label = account.encrypt(key.id, { ids: [...ids] });
      const expiresAt = await remote.putBlob({ drop: key.id, body, label, seconds, enrols: false });
      const token = shareToken.encode({ location: syncAccount.location, account: account.id, secret });
      return {
        data: [{ id: formatShareId(key.id), token, notes: ids.size, expires_at: formatIsoTime(expiresAt) }],
      };
    });
  },
});

export const listShares = defineOperation({
  description: "List the active shares.",
  input: z.strictObject({}),
  library: "listShares",
  run: (_input, { log }) =>
    withRemote(requireSyncAccount(log.home), async (remote, key) => ({
      data: (await listActiveShares(remote, key)).map(({ drop, ids, expires_at, claims }) => ({
        id: formatShareId(drop),
        notes: ids.length,
        note_ids: ids.slice(0, MAX_LISTED_IDS),
        imports: claims,
        expires_at: formatIsoTime(expires_at),
      })),
    })),
});

export const revokeShare = defineOperation({
  description: "Revoke a share's token. Copies that were already imported are not affected.",
  input: z.strictObject({ id: z.string().trim().min(1).max(5000).describe("The share's id or token") }),
  library: "revokeShare",
  run: ({ id }, { log }) =>
    withRemote(requireSyncAccount(log.home), async (remote) => {
      const requestedId = shareToken.matches(id)
        ? formatShareId(new BlobKey(shareToken.decode(id, "id").secret).id)
        : id;
      const blob = (await remote.listBlobs()).find(({ drop }) => formatShareId(drop) === requestedId);
      if (!blob)
        throw new HarborError(
          "not_found",
          "id: share not found, or already expired or revoked",
          'Run "harbor share --list" to list the active shares.',
        );
      await remote.deleteBlob(blob.drop);
      return { data: [{ id: requestedId, revoked: true }] };
    }),
});
