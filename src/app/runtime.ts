import type * as z from "zod";
import type { Envelope } from "../../schemas/envelope.ts";
import type { SessionInfo } from "../core/client-session/index.ts";
import {
  type Caller,
  Context,
  executeOperation,
  type Operation,
  type Resources,
} from "../core/operation/index.ts";
import { getPolicyPath, Policies } from "../core/policy/index.ts";
import { WorkspaceResolver } from "../platform/git/index.ts";
import { resolveHome } from "../platform/home.ts";
import { Log, type LogOptions } from "../storage/log/index.ts";
import { MaintenanceScheduler } from "../storage/maintenance/index.ts";
import { Views } from "../storage/views/index.ts";
import { BackgroundSync } from "../sync/engine/index.ts";
import type { VaultValues } from "../tools/vault/index.ts";
import { loadTools } from "./registry.ts";

export { resolveHome };

export interface RuntimeOptions extends LogOptions {
  home?: string | undefined;
  /** If false, no child process is started to pack the log, write snapshots or sync. */
  upkeep?: boolean | undefined;
}

/** Reads the caller's fields from the environment. An empty variable counts as unset. */
export function readEnvironmentCaller(): Pick<Caller, "author" | "session" | "model" | "role"> & {
  allowedHosts: string[];
} {
  const readVariable = (name: string) => process.env[name]?.trim() || undefined;
  return {
    author: readVariable("HARBOR_AUTHOR"),
    session: readVariable("HARBOR_SESSION"),
    model: readVariable("HARBOR_MODEL"),
    role: readVariable("HARBOR_ROLE"),
    allowedHosts: readVariable("HARBOR_ALLOW_HOSTS")?.split(/[\s,]+/) ?? [],
  };
}

/** Returns `caller` with its unset author, session and model taken from `conversation`. */
export function mergeConversation(caller: Caller, conversation: SessionInfo | undefined): Caller {
  return {
    ...caller,
    author: caller.author ?? conversation?.client,
    session: caller.session ?? conversation?.session,
    model: caller.model ?? conversation?.model,
  };
}

/** Owns this process's log, views and background tasks for one home. Every adapter executes operations through it. */
export class Runtime {
  readonly resources: Resources;
  readonly #scheduler: MaintenanceScheduler | undefined;
  readonly #background: BackgroundSync | undefined;
  readonly #calls = new Set<Promise<unknown>>();
  #vaultValues: Promise<VaultValues> | undefined;

  constructor({ home, upkeep = true, ...options }: RuntimeOptions = {}) {
    const log = new Log(resolveHome(home), options);
    const views = new Views(log);
    this.#background = upkeep ? new BackgroundSync(log) : undefined;
    this.resources = {
      log,
      views,
      workspaces: new WorkspaceResolver(),
      policies: new Policies(getPolicyPath(log.home)),
      roleProjections: new Map(),
      locks: new Map(),
      services: new Map(),
      canSpawnProcesses: upkeep,
      loadTools,
      loadVaultSecrets: async (input, warnings) => {
        this.#vaultValues ??= import("../tools/vault/index.ts").then(
          ({ VaultValues }) => new VaultValues(log),
        );
        return (await this.#vaultValues).load(input, warnings);
      },
    };
    this.#scheduler = upkeep ? new MaintenanceScheduler(log, views) : undefined;
  }

  call<Input extends z.ZodObject, Row, Meta extends object>(
    operation: Operation<Input, Row, Meta>,
    input: unknown,
    caller: Caller,
  ): Promise<Envelope<Row, Meta>> {
    return this.#track(executeOperation(operation, input, this.resources, caller));
  }

  /** Runs an adapter's own `work` with a context. It may throw, and is retried like an operation. */
  withContext<T>(caller: Caller, work: (context: Context) => T | Promise<T>): Promise<T> {
    const { views } = this.resources;
    return this.#track(
      Context.create(this.resources, caller).then((context) =>
        views.retryOnCorruptSnapshot(
          async () => work(context),
          () => !context.hasEffects,
        ),
      ),
    );
  }

  async #track<T>(call: Promise<T>): Promise<T> {
    this.#calls.add(call);
    try {
      return await call;
    } finally {
      this.#calls.delete(call);
      this.#scheduler?.scheduleCheck();
      this.#background?.scheduleSync();
    }
  }

  /** For servers: syncs the home continuously for the lifetime of this process. */
  startSyncWatcher(): void {
    this.#background?.startWatcher();
  }

  /** Resolves once no call is in progress and every caller has received its result. */
  async waitUntilIdle(): Promise<void> {
    do {
      await Promise.allSettled(this.#calls);
      await new Promise((resolve) => setImmediate(resolve));
    } while (this.#calls.size > 0);
  }

  /** Releases all resources. A later call reopens what it needs. */
  async close(): Promise<void> {
    await this.waitUntilIdle();
    await this.#scheduler?.close();
    this.#background?.close();
    const { services, views } = this.resources;
    for (const service of services.values()) await service.close?.();
    services.clear();
    this.#vaultValues = undefined;
    views.close();
  }
}
