/**
 * Chooses the stream of every event that could leave the device.
 *
 * - An event that creates an entity is local if the entity's project is excluded.
 * - A removal is local only if the entity never synced, because other devices must remove their copies.
 * - Any other event is local if one of its entities is local or belongs to an excluded project.
 */
import * as z from "zod";
import { historyView } from "../../../projections/history/index.ts";
import { notesView } from "../../../projections/notes/index.ts";
import { skillsView } from "../../../projections/skills/index.ts";
import { worklogView } from "../../../projections/worklog/index.ts";
import { type EventTypes, parseEventData, type StoredEvent } from "../../../schemas/event.ts";
import { eventTypes, isPurge } from "../../../schemas/index.ts";
import { LOCAL_COUNTERPARTS } from "../../../schemas/sync.ts";
import type { Workspace } from "../../platform/git/index.ts";
import { Exclusions, publishExclusion } from "./exclusions.ts";
import { hasStream, type Store } from "./project-state.ts";

export interface RoutedEvent {
  stream: string;
  event: StoredEvent;
}

const CREATION_TYPES = ["note.remembered", "feature.started", "skill.imported", "skill.proposed"];
const REMOVAL_TYPES = ["note.forgotten", "skill.removed"];
const LOCAL_ENTITY_STREAMS = [...LOCAL_COUNTERPARTS.values()];
const knownTypes: EventTypes = eventTypes;

/** The fields that routing reads, from events of any type and version. */
const routingFields = z
  .looseObject({
    id: z.string(),
    ids: z.array(z.string()),
    refs: z.array(z.string()),
    project: z.string(),
    scope: z.string(),
    owner: z.string(),
    sha256: z.string(),
    skill: z.object({ files: z.array(z.object({ sha256: z.string() })).optional() }),
  })
  .partial();

const readFields = (event: StoredEvent): z.infer<typeof routingFields> =>
  routingFields.safeParse(event.data).data ?? {};

function listEntities(event: StoredEvent): string[] {
  const type = Object.hasOwn(knownTypes, event.type) ? knownTypes[event.type] : undefined;
  const data = type && parseEventData(type, event);
  if (type && data !== undefined) return type.getEntityIds(data);
  const { id } = readFields(event);
  return id === undefined ? [] : [id];
}

/** The exclusion state of the workspace that writes the events. */
interface Origin {
  /** The names of the workspace's project, if it is excluded. */
  excludedNames: string[];
  /** There is a repository whose project is unknown, and it could be an excluded one. */
  isUnknown: boolean;
}

/** Routes one batch of events. */
class Router {
  readonly #store: Store;
  readonly #exclusions: Exclusions;
  readonly #origin: Origin;
  /** For the entities and attachments that the batch creates, whether each is local. */
  readonly #created = new Map<string, boolean>();

  constructor(store: Store, exclusions: Exclusions, origin: Origin) {
    this.#store = store;
    this.#exclusions = exclusions;
    this.#origin = origin;
  }

  async routeBatch(batch: RoutedEvent[]): Promise<RoutedEvent[]> {
    for (const { stream, event } of batch) {
      if (!CREATION_TYPES.includes(event.type)) continue;
      const isLocal = LOCAL_ENTITY_STREAMS.includes(stream) || this.#hasExcludedProject(event);
      const attachments = readFields(event).skill?.files?.map(({ sha256 }) => sha256) ?? [];
      for (const key of [...listEntities(event), ...attachments])
        this.#created.set(key, isLocal && (this.#created.get(key) ?? true));
    }
    const routed: RoutedEvent[] = [];
    for (const entry of batch) routed.push(...(await this.#routeEvent(entry)));
    return routed;
  }

  async #routeEvent({ stream, event }: RoutedEvent): Promise<RoutedEvent[]> {
    const localStream = LOCAL_COUNTERPARTS.get(stream);
    // The purge operation writes its tombstone to each stream that holds the entity.
    if (!localStream || event.type === "entity.purged") return [{ stream, event }];
    const local = { stream: localStream, event };
    const fields = readFields(event);
    if (this.#hasExcludedProject(event)) return [local];
    if (event.type === "skill.attached")
      return [this.#created.get(fields.sha256 ?? "") ? local : { stream, event }];

    const isRemoval = isPurge(event) || REMOVAL_TYPES.includes(event.type);
    const entities = CREATION_TYPES.includes(event.type) ? [] : listEntities(event);
    const localIds = await this.#filterLocal(entities, isRemoval);
    if (localIds.size > 0) {
      // The local event keeps every id, so that its event id still identifies the whole operation.
      const ids = fields.ids?.filter((id) => !localIds.has(id)) ?? [];
      if (ids.length === 0) return [local];
      return [local, { stream, event: this.#deriveEvent(event, event.type, { ...fields, ids }) }];
    }

    const localRefs = await this.#filterLocal(fields.refs ?? [], false);
    if (localRefs.size === 0) return [{ stream, event }];
    const refs = fields.refs?.filter((id) => !localRefs.has(id));
    const links = [...localRefs].map((to) => ({
      stream: localStream,
      event: this.#deriveEvent(event, "note.linked", { from: fields.id, to }),
    }));
    return [...links, { stream, event: { ...event, data: { ...fields, refs } } }];
  }

  #deriveEvent(original: StoredEvent, type: string, data: unknown): StoredEvent {
    const { id } = this.#store.log.createEvent({ type, v: 1, data });
    return { ...original, id, type, v: type === original.type ? original.v : 1, data };
  }

  #hasExcludedProject(event: StoredEvent): boolean {
    const { project, scope, owner } = readFields(event);
    if (project !== undefined) return this.#isExcluded(project);
    if (!CREATION_TYPES.includes(event.type)) return false;
    if (scope === "project") return this.#origin.excludedNames.length > 0 || this.#isExcluded(owner);
    return this.#origin.isUnknown;
  }

  #isExcluded(project: string | null | undefined): boolean {
    if (!project) return false;
    return this.#origin.excludedNames.includes(project) || this.#exclusions.excludesProject(project);
  }

  async #filterLocal(entities: string[], isRemoval: boolean): Promise<Set<string>> {
    const localIds = new Set<string>();
    for (const entity of entities) if (await this.#isLocal(entity, isRemoval)) localIds.add(entity);
    return localIds;
  }

  async #isLocal(entity: string, isRemoval: boolean): Promise<boolean> {
    const created = this.#created.get(entity);
    if (created !== undefined) return created;
    if (!isRemoval && this.#isExcluded(await this.#findProject(entity))) return true;
    const { reader: history } = await this.#store.views.open(historyView);
    const events = history.listEvents({ entity }, "DESC");
    const creations = events.filter(({ type }) => CREATION_TYPES.includes(type));
    // A purge erases the creation events, so the purge event's stream identifies their stream.
    const evidence = creations.length > 0 ? creations : events.filter(isPurge);
    const localFlags = evidence.map(({ stream }) => LOCAL_ENTITY_STREAMS.includes(stream));
    return localFlags[0] === true && (!isRemoval || localFlags.every(Boolean));
  }

  /** For a skill whose events have no project name, returns its owner key. */
  async #findProject(entity: string): Promise<string | null | undefined> {
    const { views } = this.#store;
    if (entity.startsWith("skill_")) {
      const [first] = (await views.open(skillsView)).reader.stateMachine.listEntries(entity);
      const fields = routingFields.safeParse(first?.data).data;
      return fields?.project ?? fields?.owner;
    }
    const note = (await views.open(notesView)).reader.getNote(entity);
    return note
      ? note.project
      : (await views.open(worklogView)).reader.stateMachine.getState(entity)?.project;
  }
}

async function describeOrigin(store: Store, exclusions: Exclusions, workspace: Workspace): Promise<Origin> {
  const { project, parent, problem, getFormerNames } = workspace;
  if (project === undefined || !(await exclusions.excludesWorkspace(workspace)))
    return { excludedNames: [], isUnknown: problem !== undefined && !exclusions.isEmpty };
  // Only this device knows that the repository is excluded under a former name.
  if (!parent && !exclusions.excludesProject(project)) await publishExclusion(store, project, []);
  return { excludedNames: [project, ...((await getFormerNames?.(false)) ?? [])], isUnknown: false };
}

/** Whether events of the stream can sync, and so need routing. */
export const isRoutedStream = (stream: string): boolean => LOCAL_COUNTERPARTS.has(stream);

/**
 * Returns the events with their final streams. An event about both local and shared entities is split.
 * `getWorkspace` gives the writer's workspace, and is called only if a project can be excluded.
 */
export async function routeEvents(
  store: Store,
  batch: RoutedEvent[],
  getWorkspace: () => Promise<Workspace>,
): Promise<RoutedEvent[]> {
  if (!batch.some(({ stream }) => isRoutedStream(stream))) return batch;
  const exclusions = await Exclusions.load(store);
  if (exclusions.isEmpty && !LOCAL_ENTITY_STREAMS.some((stream) => hasStream(store, stream))) return batch;
  const origin = await describeOrigin(store, exclusions, await getWorkspace());
  return new Router(store, exclusions, origin).routeBatch(batch);
}

/** Appends the events, atomically for each stream. Local streams go first, so a kill loses no local part. */
export async function appendRouted({ log }: Store, batch: RoutedEvent[]): Promise<void> {
  const groups = [...Map.groupBy(batch, ({ stream }) => stream)];
  groups.sort(([a], [b]) => Number(isRoutedStream(a)) - Number(isRoutedStream(b)));
  for (const [stream, entries] of groups)
    await log.append(
      stream,
      entries.map(({ event }) => event),
    );
}
