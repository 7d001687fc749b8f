import { historyView } from "../../../projections/history/index.ts";
import type { Projection } from "../../../projections/projection.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { type LogPosition, millisToLastStamp, stampToMillis } from "../../../schemas/event.ts";
import type { Workspace } from "../../platform/git/index.ts";
import { redactCredentials } from "../../platform/redaction/index.ts";
import { parseTime, quoteValue } from "../../platform/text/index.ts";
import { assertValidCommit, type EventDraft, type Log } from "../../storage/log/index.ts";
import type { Views } from "../../storage/views/index.ts";
import {
  assertWritable,
  extendExclusions,
  filterProjectionByRole,
  OWNER,
  type Role,
} from "../policy/index.ts";
import {
  appendRouted,
  type RoutedEvent,
  readProjectState,
  resolveWorkspace,
  routeEvents,
  trackRepository,
} from "../sync-scope/index.ts";
import type { Caller } from "./caller.ts";
import type { Resources, Service } from "./resources.ts";

/** The resources, caller and role of one operation call. */
export class Context {
  readonly resources: Resources;
  readonly caller: Caller;
  readonly role: Role;
  readonly home: string;
  readonly log: Log;
  readonly views: Views;
  readonly warnings = new Set<string>();
  #workspace: Promise<Workspace> | undefined;
  /** Fixed on first use, so that a relative time such as "2d" is constant within a call. */
  #referenceTime: number | undefined;
  #hasEffects = false;

  constructor(resources: Resources, caller: Caller, role: Role) {
    this.resources = resources;
    this.caller = caller;
    this.role = role;
    this.home = resources.log.home;
    this.log = resources.log;
    this.views = resources.views;
  }

  /** Throws if the caller's role is unknown or the policy is invalid. */
  static async create(resources: Resources, caller: Caller): Promise<Context> {
    const role = caller.role === undefined ? OWNER : await resources.policies.loadRole(caller.role);
    if (!role.hasProjectRules) return new Context(resources, caller, role);
    // Records a pending rename first, so that a rule for the previous name already applies to this call.
    await resolveWorkspace(resources, await resources.workspaces.resolveWorkspace(caller.workingDirectory));
    const { aliases } = await readProjectState(resources);
    return new Context(resources, caller, extendExclusions(role, aliases));
  }

  /** True once the call has committed or had an external effect. It must then not be run again. */
  get hasEffects(): boolean {
    return this.#hasEffects;
  }

  /** Records that the call has had an effect, then runs `callback`. A corrupt snapshot then retries only `callback`. */
  runAfterEffect<T>(callback: () => Promise<T>): Promise<T> {
    this.#hasEffects = true;
    return this.views.retryOnCorruptSnapshot(callback);
  }

  now(): number {
    return this.log.clock.now();
  }

  /** Returns the reader of a view with every acknowledged write, or only those up to `asOf`. */
  async read<Reader>(projection: Projection<Reader>, asOf?: string): Promise<Reader> {
    const filtered = filterProjectionByRole(projection, this.role, this.resources.roleProjections);
    return (await this.views.open(filtered, await this.resolveLogPosition(asOf))).reader;
  }

  /** Returns the reference time for ages and relative phrases such as "last week". */
  async getReferenceTime(asOf?: string): Promise<number> {
    const position = await this.resolveLogPosition(asOf);
    return position ? stampToMillis(position.stamp) : this.now();
  }

  /** Resolves `text`, a time or an event id, to a log position. */
  async resolveLogPosition(
    text: string | undefined,
    field = "as_of",
    edge: "start" | "end" = "end",
  ): Promise<LogPosition | undefined> {
    if (text === undefined) return undefined;
    if (!text.startsWith("evt_")) {
      this.#referenceTime ??= this.now();
      const millis = await parseTime(text, field, this.#referenceTime, edge);
      // "~" sorts after every device.
      return { stamp: millisToLastStamp(edge === "end" ? millis : millis - 1), device: "~", id: "" };
    }
    const event = (await this.read(historyView)).getEvent(text);
    if (event) return { stamp: event.stamp, device: event.device, id: event.id };
    throw new HarborError(
      "not_found",
      `${field}: event ${quoteValue(text)} not found`,
      '"harbor log" lists the events.',
    );
  }

  /** Returns the caller's workspace with its project's aliases, and adds no warning. */
  resolveWorkspace(): Promise<Workspace> {
    this.#workspace ??= Promise.resolve(
      this.resources.workspaces.resolveWorkspace(this.caller.workingDirectory),
    ).then((workspace) => resolveWorkspace(this, workspace));
    return this.#workspace;
  }

  async getWorkspace(): Promise<Workspace> {
    const workspace = await this.resolveWorkspace();
    if (this.caller.isDirectoryAmbiguous)
      this.warnings.add(
        "Conversations in several directories share this server, so the project is unknown; specify it.",
      );
    if (workspace.problem) this.warnings.add(workspace.problem);
    return workspace;
  }

  /** Atomically appends events of one stream as the caller. Resolves with their ids once they are durable. */
  async commit(drafts: EventDraft[]): Promise<string[]> {
    assertValidCommit(drafts);
    assertWritable(drafts, this.role);
    const events = drafts.map(
      ({ stream, author = this.caller.author, session = this.caller.session, ...rest }) =>
        this.log.createEvent({
          ...rest,
          author: author && redactCredentials(author).text,
          session: session && redactCredentials(session).text,
        }),
    );
    const stream = drafts[0]?.stream;
    if (!stream) return [];
    const routed = await this.routeEvents(events.map((event) => ({ stream, event })));
    this.#hasEffects = true;
    await appendRouted(this, routed);
    return events.map((event) => event.id);
  }

  /** Returns the events with the streams that sync exclusions require. Call it before every append. */
  async routeEvents(batch: RoutedEvent[]): Promise<RoutedEvent[]> {
    if (this.#workspace) await trackRepository(this, await this.#workspace, true);
    return routeEvents(this, batch, () => this.resolveWorkspace());
  }

  /** Returns this process's singleton instance of `type`, which is closed with the runtime. */
  getService<Instance extends Service & object>(type: new (home: string) => Instance): Instance {
    const { services } = this.resources;
    const existingService = services.get(type);
    const service = existingService instanceof type ? existingService : new type(this.home);
    services.set(type, service);
    return service;
  }

  /** Serializes callbacks with the same `key` within this process, so that each sees the previous one's writes. */
  async withLock<T>(key: string, callback: () => Promise<T>): Promise<T> {
    const { locks } = this.resources;
    const result = locks.get(key)?.then(callback, callback) ?? callback();
    locks.set(key, result);
    try {
      return await result;
    } finally {
      if (locks.get(key) === result) locks.delete(key);
    }
  }
}
