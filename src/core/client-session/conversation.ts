import path from "node:path";
import { findHookedClient, type HookedClient } from "./dialects.ts";
import { computeHookCounts, type HookCounts, type HookEntry } from "./hook-counts.ts";
import { parseName } from "./payload.ts";
import {
  appendStateLine,
  getStateDirectory,
  listStateFiles,
  readStateFile,
  writeStateFile,
} from "./state.ts";

/** The metadata that hooks report for a conversation. This is the format of `about.json`. */
export interface ConversationMetadata {
  /** The client's id for the conversation. */
  session: string;
  client: HookedClient;
  model?: string | undefined;
  folder: string;
  since: number;
  ended: boolean;
}

/** The state directory of one conversation, which may not exist yet. */
export class Conversation {
  readonly home: string;
  readonly key: string;

  private constructor(home: string, key: string) {
    this.home = home;
    this.key = key;
  }

  static fromSession(home: string, session: string): Conversation {
    const isSafeFileName = /^[\w-]+$/.test(session);
    return new Conversation(
      home,
      isSafeFileName ? session : `~${Buffer.from(session).toString("base64url")}`,
    );
  }

  /** Returns the conversations that have not expired, including ended ones. */
  static listAll(home: string): Conversation[] {
    return listStateFiles(getStateDirectory(home, "sessions")).map((key) => new Conversation(home, key));
  }

  /** Returns the conversations with a turn in progress. */
  static listActive(home: string): Conversation[] {
    return listStateFiles(getStateDirectory(home, "turns")).map((key) => new Conversation(home, key));
  }

  /** The file that exists during a turn and identifies the client's process. */
  get turnFile(): string {
    return path.join(getStateDirectory(this.home, "turns"), this.key);
  }

  getFilePath(name = ""): string {
    return path.join(getStateDirectory(this.home, "sessions"), this.key, name);
  }

  readMetadata(): ConversationMetadata | undefined {
    try {
      const metadata: ConversationMetadata = JSON.parse(
        readStateFile(this.getFilePath("about.json")) ?? "{}",
      );
      return parseName(metadata.session) && findHookedClient(metadata.client) ? metadata : undefined;
    } catch {
      return undefined;
    }
  }

  /** Only some hook events include the model, so an undefined `model` keeps the stored value. */
  writeMetadata({ session, client, model, folder, ended }: Omit<ConversationMetadata, "since">): void {
    const storedMetadata = this.readMetadata();
    const since = storedMetadata?.since ?? Date.now();
    const metadata: ConversationMetadata = {
      session,
      client,
      model: model ?? storedMetadata?.model,
      folder,
      since,
      ended,
    };
    writeStateFile(this.getFilePath("about.json"), JSON.stringify(metadata));
  }

  appendEntry(entry: Omit<HookEntry, "at">): void {
    appendStateLine(this.getFilePath("tally.jsonl"), JSON.stringify({ at: Date.now(), ...entry }));
  }

  readCounts(): HookCounts {
    return computeHookCounts(readStateFile(this.getFilePath("tally.jsonl")) ?? "");
  }
}
