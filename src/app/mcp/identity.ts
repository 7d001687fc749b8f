import path from "node:path";
import { fileURLToPath } from "node:url";
import { normalizeClientName, SessionResolver } from "../../core/client-session/index.ts";
import type { Caller, Connection } from "../../core/operation/index.ts";
import { createRandomId } from "../../platform/filesystem/index.ts";

/** Caller fields set by the process that started the server. A client cannot change them. */
export type LaunchOptions = Pick<Caller, "author" | "session" | "model" | "role" | "allowedHosts">;

export function getFirstRoot(roots: { uri: string }[]): string | undefined {
  const uri = roots[0]?.uri;
  // Cursor sends a bare path instead of a file URL.
  if (uri === undefined || path.isAbsolute(uri)) return uri;
  try {
    return fileURLToPath(uri);
  } catch {
    return undefined;
  }
}

/** Returns the conversation ids in a request's `_meta`, which Codex sends. */
export function listConversationIds(meta: Record<string, unknown> = {}): unknown[] {
  return [meta.threadId, Object(meta["x-codex-turn-metadata"]).session_id];
}

/** Identifies the client of one connection. */
export class Identity {
  readonly #launch: LaunchOptions;
  readonly connection: Connection = { delivered: new Map() };
  readonly #ownSession = `ses_${createRandomId(12)}`;
  readonly #projectDirectory = process.env.CLAUDE_PROJECT_DIR || process.env.CURSOR_PROJECT_DIR;
  readonly #workingDirectory = process.cwd();
  readonly #sessionResolver: SessionResolver;
  #lastConversation: string | undefined;

  constructor(launch: LaunchOptions, home: string) {
    this.#launch = launch;
    this.#sessionResolver = new SessionResolver(home);
  }

  /** Computed per call, because a client can start a new conversation without restarting the server. */
  getCaller(
    clientName?: string,
    root?: string,
    conversationIds?: unknown[],
    requestedSession?: unknown,
  ): Caller {
    const { author, session, model, role, allowedHosts } = this.#launch;
    const conversation = this.#sessionResolver.resolveCallSession(
      clientName,
      conversationIds,
      requestedSession,
    );
    if (conversation && conversation.session !== this.#lastConversation) {
      this.#lastConversation = conversation.session;
      this.connection.delivered.clear();
    }
    const reportedName = clientName?.trim().slice(0, 256).toWellFormed() ?? "";
    const directory = root ?? (this.#projectDirectory || conversation?.folder);
    return {
      author: author ?? conversation?.client ?? (normalizeClientName(reportedName) || undefined),
      session: session ?? conversation?.session ?? this.#ownSession,
      workingDirectory: directory || this.#workingDirectory,
      isDirectoryAmbiguous: !directory && conversation !== undefined && conversation.session === undefined,
      model: model ?? conversation?.model,
      role,
      allowedHosts,
      connection: this.connection,
    };
  }
}
