import type { Config } from "../../../schemas/config.ts";

export interface Progress {
  step: string;
  done: number;
  total: number;
}

/** The caller's identity and environment, as provided by the adapter. */
export interface Caller {
  author?: string | undefined;
  session?: string | undefined;
  /** The model that the agent runs on. */
  model?: string | undefined;
  /** Together with `session`, these identify the owner of skills and turns. */
  tenant?: string | undefined;
  user?: string | undefined;
  /** Disables the local defaults for `tenant` and `user`, because an embedding program may serve many users. */
  needsIdentity?: boolean;
  /** Overrides the `memory` section of the configuration. */
  memory?: MemorySettings | undefined;
  workingDirectory: string;
  /** True if the call could belong to several conversations with different working directories. */
  isDirectoryAmbiguous?: boolean;
  /** Set by the process that launched Harbor, never by an input. */
  role?: string | undefined;
  /** True at a terminal, where the user may fetch from any host. */
  isInteractive?: boolean;
  /** The reply goes into a model's context, so rows omit the details that a lookup by id provides. */
  isMcpClient?: boolean;
  /** Hosts that may be fetched although their addresses are private. */
  allowedHosts?: string[] | undefined;
  /** The state of a persistent connection. */
  connection?: Connection | undefined;
  onProgress?: ((checkpoint: Progress) => void) | undefined;
  /** Aborts a long transfer with an error. */
  signal?: AbortSignal | undefined;
  /** Standard input and output, if the adapter does not use them itself. */
  streams?: { input: AsyncIterable<Uint8Array>; output: NodeJS.WritableStream } | undefined;
}

export interface MemorySettings extends Partial<Config["memory"]> {
  /** Returns a summary that replaces the previous one. */
  summarize?(request: {
    previous_summary: string;
    turns: { user: string; assistant: string }[];
  }): string | Promise<string>;
}

export interface Connection {
  /** The context last sent on this connection, by source. */
  delivered: Map<string, string>;
  /** The name of the upstream server, for a connection through the proxy. */
  source?: string | undefined;
}
