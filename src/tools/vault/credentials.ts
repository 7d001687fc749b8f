/** Reads the vault's events directly from the log. The vault has no view, so no snapshot contains its data. */
import { HarborError } from "../../../schemas/envelope.ts";
import { compareEvents, type EventType, parseEventData, type StoredEvent } from "../../../schemas/event.ts";
import { CREDENTIALS, type CredentialData, vaultEvents } from "../../../schemas/vault.ts";
import type { Log } from "../../storage/log/index.ts";

export type Credential = CredentialData & Pick<StoredEvent, "stamp" | "device">;

/** Returns the data of the events of `type`, in the log's total order. */
export async function readVaultEvents<Data>(
  log: Log,
  type: EventType<Data>,
): Promise<(Data & Pick<StoredEvent, "stamp" | "device">)[]> {
  const [name] =
    Object.entries<EventType>(vaultEvents).find(([, candidateType]) => candidateType === type) ?? [];
  const events: StoredEvent[] = [];
  log.catalog.refresh();
  // A concurrent purge moves events to a new segment, so repeat until the catalog is unchanged.
  for (let revision = -1; revision !== log.catalog.revision; log.catalog.refresh()) {
    revision = log.catalog.revision;
    events.length = 0;
    for (const segment of [...log.catalog.listSegments()])
      if (segment.stream === CREDENTIALS && segment.files.size > 0)
        events.push(...(await log.readSegment(segment)).events);
  }
  return [...new Map(events.map((event) => [event.id, event])).values()]
    .sort(compareEvents)
    .flatMap((event) => {
      const data = event.type === name && parseEventData(type, event);
      return data ? { ...data, stamp: event.stamp, device: event.device } : [];
    });
}

/** Lists undeleted credentials, oldest first. Two devices can store the same name, and the later takes precedence. */
export async function readCredentialVersions(log: Log): Promise<Credential[]> {
  const stored = await readVaultEvents(log, vaultEvents["credential.stored"]);
  const deleted = new Set(
    (await readVaultEvents(log, vaultEvents["credential.deleted"])).flatMap(({ ids }) => ids),
  );
  return stored.filter(({ id }) => !deleted.has(id));
}

export async function readCredentials(log: Log): Promise<Credential[]> {
  return [...new Map((await readCredentialVersions(log)).map((entry) => [entry.name, entry])).values()];
}

/** Throws `auth_required` if `name` is not stored. `host` is included in the command that the hint suggests. */
export async function requireCredential(log: Log, name: string, host?: string): Promise<Credential> {
  const credential = (await readCredentials(log)).find((entry) => entry.name === name);
  if (credential) return credential;
  const quoted = host && /^[\w.:-]+$/.test(host) ? host : `'${host?.replaceAll("'", "")}'`;
  throw new HarborError(
    "auth_required",
    `Credential ${name} not found`,
    `The user stores it by running, in a terminal: harbor auth ${name}${host ? ` --host ${quoted}` : ""}`,
  );
}
