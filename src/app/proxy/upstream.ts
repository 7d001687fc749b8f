import type { ExitStatus } from "../../platform/process/index.ts";
import type { Message } from "./message.ts";

/** The server behind the proxy. */
export interface Upstream {
  /** `tool` is the server's definition of the tool that `message` calls. */
  send(line: string, message: Message, tool?: Message): void;
  /** The server's messages, one per line, until it exits. */
  lines: AsyncIterable<string>;
  stop(timeoutMs?: number): Promise<ExitStatus>;
}
