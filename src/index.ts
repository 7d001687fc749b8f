/// <reference types="node" preserve="true" />
import path from "node:path";
import type * as z from "zod";
import type { Envelope } from "../schemas/envelope.ts";
import { loadNamedOperations, type OperationsByName } from "./app/registry.ts";
import { Runtime, readEnvironmentCaller } from "./app/runtime.ts";
import type { Caller, MemorySettings, Operation, Progress } from "./core/operation/index.ts";
import type { recallNotes } from "./memory/notes/index.ts";

export type { Envelope, ErrorCode, Problem } from "../schemas/envelope.ts";
export { frameBrief, frameSkills } from "./memory/brief/index.ts";
export type { RecalledNote } from "./memory/notes/index.ts";
export { ExactNumber, type Json, stringify } from "./platform/json/index.ts";
export type { Progress };

type LibraryOperations = OperationsByName<"library">;

type Method<Declared> =
  Declared extends Operation<infer Input, infer Row, infer Meta>
    ? (
        ...input: Record<string, never> extends z.input<Input>
          ? [input?: z.input<Input>]
          : [input: z.input<Input>]
      ) => Promise<Envelope<Row, Meta>>
    : never;

type Methods = { [Name in keyof LibraryOperations]: Method<LibraryOperations[Name]> };

/** The input of a library method, such as `HarborInput<"remember">`. */
export type HarborInput<Name extends keyof Methods> = z.input<LibraryOperations[Name]["input"]>;

/** Every operation as a method. A method never rejects; check the envelope's `errors`. */
export interface Harbor extends Methods, AsyncDisposable {
  /** The rows are notes, unless the input is about tool results. */
  recall: Method<typeof recallNotes> & Methods["recall"];
  readonly home: string;
  /** Returns a handle to the same open home with another identity. */
  as(identity: Pick<HarborOptions, "tenant" | "user" | "session" | "author">): Harbor;
  close(): Promise<void>;
}

export interface HarborOptions {
  /** Defaults to `$HARBOR_HOME`, else `~/.harbor`. */
  home?: string;
  /** Determines the project, the branch and the base of relative paths. Defaults to the working directory. */
  cwd?: string;
  /** Default to `$HARBOR_AUTHOR`, `$HARBOR_SESSION` and `$HARBOR_MODEL`. */
  author?: string;
  session?: string;
  model?: string;
  /** Skills and turns require these and a session. The library has no default for them. */
  tenant?: string;
  user?: string;
  /** Turn retention settings, overriding `config.yaml`. */
  memory?: MemorySettings;
  /** A role of the policy file. Defaults to `$HARBOR_ROLE`. */
  role?: string;
  /** Hosts that `fetch` may reach at private addresses, in addition to `$HARBOR_ALLOW_HOSTS`. */
  allowHosts?: string[];
  /** If false, no child process is started to pack the log, write snapshots or sync. */
  upkeep?: boolean;
  /** The clock, in milliseconds since 1970. */
  now?: () => number;
  onProgress?: (progress: Progress) => void;
}

export async function openHarbor(options: HarborOptions = {}): Promise<Harbor> {
  const { home, upkeep, now, onProgress } = options;
  const operations = await loadNamedOperations("library");
  const runtime = new Runtime({ home, upkeep, now });
  const defaults = readEnvironmentCaller();
  const caller = {
    author: options.author || defaults.author,
    session: options.session || defaults.session,
    model: options.model || defaults.model,
    role: options.role || defaults.role,
    allowedHosts: [...defaults.allowedHosts, ...(options.allowHosts ?? [])],
    workingDirectory: path.resolve(options.cwd ?? "."),
    onProgress,
    tenant: options.tenant,
    user: options.user,
    memory: options.memory,
    needsIdentity: true,
  };
  const createHandle = (handleCaller: Caller): Harbor => ({
    ...(Object.fromEntries(
      [...operations].map(([name, operation]) => [
        name,
        (input: unknown) => runtime.call(operation, input, handleCaller),
      ]),
    ) as unknown as Harbor),
    home: runtime.resources.log.home,
    // An omitted field is unset, and never inherited from the previous identity.
    as: ({ tenant, user, session, author = handleCaller.author }) =>
      createHandle({ ...handleCaller, tenant, user, session, author }),
    close: () => runtime.close(),
    [Symbol.asyncDispose]: () => runtime.close(),
  });
  return createHandle(caller);
}
