/** Maps processes to conversations. Hooks write the mapping; servers and commands read it. */
import fs from "node:fs";
import path from "node:path";
import { type Ancestor, IS_ANCESTOR_LOOKUP_FAST, listAncestors, takeUntilClient } from "./ancestors.ts";
import { Conversation, type ConversationMetadata } from "./conversation.ts";
import { DIALECTS } from "./dialects.ts";
import { type HookPayload, parseName } from "./payload.ts";
import { getFileAge, getStateDirectory, readStateFile, removeStatePath, writeStateFile } from "./state.ts";

/** A conversation's metadata or, if a call is ambiguous, the fields that all candidates share. */
export type SessionInfo = Pick<ConversationMetadata, "client"> & Partial<ConversationMetadata>;

/** A turn without hook events for this long is assumed to have been aborted. */
const TURN_TIMEOUT_MS = 30 * 60_000;

const getProcessRecordPath = (home: string, { key }: Ancestor) =>
  path.join(getStateDirectory(home, "processes"), key);

/** Records `session` as the current conversation of the client process that ran the hook. */
export function registerClientProcess(home: string, session: string, { event, client }: HookPayload): void {
  if (event === "end" || !(IS_ANCESTOR_LOOKUP_FAST || event === "start" || event === "prompt")) return;
  // A wrapper script can itself be the client. Most wrappers exit with their hook, so they are recorded only on start.
  const clientProcesses = takeUntilClient(listAncestors()).slice(event === "start" ? 0 : -1);
  for (const clientProcess of clientProcesses)
    writeStateFile(getProcessRecordPath(home, clientProcess), session);
  const clientProcess = clientProcesses.at(-1);
  if (clientProcess && DIALECTS[client].sharesProcess && (event === "prompt" || event === "tool"))
    writeStateFile(Conversation.fromSession(home, session).turnFile, clientProcess.key);
}

export const endTurn = (home: string, session: string): void =>
  removeStatePath(Conversation.fromSession(home, session).turnFile);

function getCommonMetadata([first, ...others]: ConversationMetadata[]): SessionInfo | undefined {
  if (!first || others.length === 0) return first;
  const getCommonValue = (field: "folder" | "model") =>
    others.every((other) => other[field] === first[field]) ? first[field] : undefined;
  return { client: first.client, folder: getCommonValue("folder"), model: getCommonValue("model") };
}

/** A client's MCP name contains the first word of its id, as in "codex-mcp-client" and "cursor-vscode". */
const matchesClientName = ({ client }: SessionInfo, name: string) =>
  name.toLowerCase().includes(client.replace(/-.*/, ""));

export class SessionResolver {
  readonly #home: string;
  #ancestors: Ancestor[] | undefined;

  constructor(home: string) {
    this.#home = home;
  }

  /** Resolves a CLI command's conversation. A shell's environment is current, and distinguishes the conversations of one process. */
  resolveCommandSession(): SessionInfo | undefined {
    return this.#runSearch(() => {
      const nearest = this.#findNearestSession(this.#getAncestors());
      const environmentSession = this.#listEnvironmentSessions().find(
        ({ client }) => !nearest || client === nearest.client,
      );
      return environmentSession ?? nearest;
    });
  }

  /**
   * Resolves a server call's conversation. A server's environment dates from its start. `clientSessionIds`
   * come from the client. `agentSessionId` is untrusted, so it only selects among this client's active turns.
   */
  resolveCallSession(
    clientName = "",
    clientSessionIds: unknown[] = [],
    agentSessionId?: unknown,
  ): SessionInfo | undefined {
    return this.#runSearch(() => {
      const exactMatch =
        clientSessionIds.map((id) => this.#findOpenSession(id)).find(Boolean) ??
        this.#findNearestSession(takeUntilClient(this.#getAncestors()), agentSessionId);
      if (exactMatch) return exactMatch;
      // A more distant ancestor may be another agent that launched this one.
      const candidate =
        this.#findNearestSession(this.#getAncestors(), agentSessionId) ?? this.#listEnvironmentSessions()[0];
      return candidate && matchesClientName(candidate, clientName) ? candidate : undefined;
    });
  }

  #runSearch(search: () => SessionInfo | undefined): SessionInfo | undefined {
    try {
      return fs.existsSync(getStateDirectory(this.#home, "sessions")) ? search() : undefined;
    } catch {
      // The call then uses its own session.
      return undefined;
    }
  }

  #getAncestors(): Ancestor[] {
    this.#ancestors ??= listAncestors();
    return this.#ancestors;
  }

  #findOpenSession(id: unknown): ConversationMetadata | undefined {
    const session = parseName(id);
    const metadata = session ? Conversation.fromSession(this.#home, session).readMetadata() : undefined;
    return metadata?.ended ? undefined : metadata;
  }

  #findNearestSession(candidates: Ancestor[], agentSessionId?: unknown): SessionInfo | undefined {
    for (const ancestor of candidates) {
      const session = readStateFile(getProcessRecordPath(this.#home, ancestor));
      if (!session) continue;
      const activeSessions = this.#listActiveSessions(ancestor);
      return (
        activeSessions.find((conversation) => conversation.session === parseName(agentSessionId)) ??
        getCommonMetadata(activeSessions) ??
        this.#findOpenSession(session)
      );
    }
    return undefined;
  }

  /** Returns the process's conversations with a turn in progress. Only those make calls, whichever had the latest hook. */
  #listActiveSessions({ key }: Ancestor): ConversationMetadata[] {
    return Conversation.listActive(this.#home)
      .filter((conversation) => readStateFile(conversation.turnFile) === key)
      .filter(
        (conversation) =>
          (getFileAge(conversation.getFilePath("tally.jsonl")) ?? TURN_TIMEOUT_MS) < TURN_TIMEOUT_MS,
      )
      .flatMap((conversation) => conversation.readMetadata() ?? []);
  }

  /** Sorted newest first, because an agent inherits the environment of the agent that launched it. */
  #listEnvironmentSessions(): ConversationMetadata[] {
    return Object.values(DIALECTS)
      .flatMap(({ sessionVariables }) =>
        sessionVariables.flatMap((name) => this.#findOpenSession(process.env[name]) ?? []),
      )
      .sort((a, b) => b.since - a.since);
  }
}
