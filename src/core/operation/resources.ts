import type { Projection } from "../../../projections/projection.ts";
import type { WorkspaceResolver } from "../../platform/git/index.ts";
import type { KnownSecret } from "../../platform/redaction/index.ts";
import type { Log } from "../../storage/log/index.ts";
import type { Views } from "../../storage/views/index.ts";
import type { Policies } from "../policy/index.ts";
import type { OperationDeclaration } from "./declaration.ts";

export interface Service {
  close?(): void | Promise<void>;
}

/** The state shared by all calls in one process. */
export interface Resources {
  log: Log;
  views: Views;
  workspaces: WorkspaceResolver;
  policies: Policies;
  /** Projections filtered for a role, by name. Views are cached by the identity of their projection. */
  roleProjections: Map<string, Projection>;
  /** The last queued call of each `withLock` key. */
  locks: Map<string, Promise<unknown>>;
  /** Per-process singletons, by class. */
  services: Map<unknown, Service>;
  /** Whether calls may spawn child processes that outlive them. */
  canSpawnProcesses: boolean;
  /** Loads the built-in tools of `groups` from the registry. */
  loadTools(groups: readonly string[]): Promise<OperationDeclaration[]>;
  /** Loads the values of the vault that `input` may contain. See `createRedactor`. */
  loadVaultSecrets(input: unknown, warnings: Set<string>): Promise<KnownSecret[]>;
}
