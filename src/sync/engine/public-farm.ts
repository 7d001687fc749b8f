/** Syncs the shared blobs of the account's public farm with the log, and records their claims as foraging. */
import * as z from "zod";
import { farmView, MAX_VISITORS } from "../../../projections/farm/index.ts";
import { FARM } from "../../../schemas/farm.ts";
import { MAX_BLOB_TTL_SECONDS } from "../../../schemas/relay.ts";
import { createEventDraft } from "../../core/operation/index.ts";
import { syncFiles } from "../../core/sync-scope/index.ts";
import { deriveFarmCode, deriveFarmSecret, FarmKey, type Remote, RemoteError } from "../remote/index.ts";
import type { SyncConnection } from "./transfer.ts";

/** `farm` is the content digest for the farm's blob, and the crop ID for a crop's ticket. */
const label = z.object({ farm: z.string() });
const RENEW_WITHIN_MS = (MAX_BLOB_TTL_SECONDS / 2) * 1000;

const remotesWithAlias = new WeakSet<Remote>();

async function loadFarmKey({ log, key }: SyncConnection): Promise<FarmKey> {
  const file = syncFiles.farm(log.home);
  const code = deriveFarmCode(key);
  const cached = file.read();
  if (cached?.code === code) return new FarmKey(cached.secret);
  const secret = await deriveFarmSecret(code);
  file.write({ code, secret });
  return new FarmKey(secret);
}

async function uploadFarmBlobs(connection: SyncConnection, farmKey: FarmKey): Promise<void> {
  const { log, views, remote, key } = connection;
  const { reader } = await views.open(farmView);
  if (reader.getState().is_open === undefined) return;
  const remoteBlobs = (await remote.listBlobs()).flatMap((drop) => {
    const subject = key.decrypt(drop.drop, label, drop.label)?.farm;
    return subject === undefined ? [] : { ...drop, subject };
  });
  const clipped = remoteBlobs.filter(({ subject, claims }) =>
    reader.getState().plots.some((plot) => plot?.id === subject && plot.clippings < claims),
  );
  const events = clipped.map(({ subject, claims }) => {
    const { stream, ...event } = createEventDraft(
      "crop.clipped",
      { id: subject, clippings: claims },
      { after: reader.getLastStamp() },
    );
    return log.createEvent(event);
  });
  await log.append(FARM, events);

  const publicFarm = (await views.open(farmView)).reader.getPublicFarm();
  const expectedBlobs = new Map(publicFarm?.plots.map((plot) => [farmKey.deriveTicketId(plot.id), plot.id]));
  // The farm is uploaded last, so that every crop that a visitor sees already has a ticket.
  if (publicFarm) expectedBlobs.set(farmKey.id, key.deriveId(JSON.stringify(publicFarm)));
  // A claimed ticket is kept when the farm closes, or reopening it would reset the visitor limit.
  const plantedCropIds = new Set(reader.getState().plots.map((plot) => plot?.id));
  for (const { drop, subject, claims } of remoteBlobs)
    if (!expectedBlobs.has(drop) && !(claims > 0 && plantedCropIds.has(subject)))
      await remote.deleteBlob(drop);
  for (const [drop, subject] of expectedBlobs) {
    const isFarm = drop === farmKey.id;
    const remoteBlob = remoteBlobs.find((blob) => blob.drop === drop);
    if (remoteBlob?.subject === subject && (!isFarm || remoteBlob.expires_at - Date.now() > RENEW_WITHIN_MS))
      continue;
    const common = {
      drop,
      label: key.encrypt(drop, { farm: subject }),
      seconds: MAX_BLOB_TTL_SECONDS,
      enrols: false,
    };
    await remote.putBlob(
      isFarm
        ? { ...common, body: farmKey.encrypt("farm", publicFarm ?? {}), replaces: true }
        : { ...common, body: new Uint8Array(1), most_claims: MAX_VISITORS },
    );
  }
}

/** Until the user enables social features, uploads only the alias, which shows that the farm code exists. */
export async function publishFarm(connection: SyncConnection): Promise<void> {
  const { log, remote } = connection;
  if (!remote.registerAlias) return;
  try {
    const farmKey = await loadFarmKey(connection);
    if (!remotesWithAlias.has(remote)) await remote.registerAlias(farmKey.alias);
    remotesWithAlias.add(remote);
    if (log.catalog.hasStream(FARM)) await uploadFarmBlobs(connection, farmKey);
  } catch (error) {
    // A race with another device, or a relay limit, must not prevent notes from syncing.
    if (!(error instanceof RemoteError && ["too_many", "unknown_drop", "quota"].includes(error.reason)))
      throw error;
  }
}
