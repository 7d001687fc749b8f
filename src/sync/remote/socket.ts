import WebSocket from "ws";
import { HarborError } from "../../../schemas/envelope.ts";
import {
  type CallName,
  type CallReply,
  type CallRequest,
  greeting,
  MAX_FRAME_BYTES,
  RELAY_PROTOCOL,
  rejectionReasons,
  relayCalls,
  relayFrame,
} from "../../../schemas/relay.ts";
import { decodeFrame, encodeFrame } from "../protocol/index.ts";
import { RemoteError } from "./errors.ts";

const GREETING_TIMEOUT_MS = 10_000;
const REPLY_TIMEOUT_MS = 30_000;
/** Extends the timeout of a large frame, assuming at least 50 kB/s. */
const MS_PER_BYTE = 0.02;

interface PendingRequest {
  id: number;
  resolve(value: unknown): void;
  reject(error: Error): void;
}

/** One connection to a relay, with one request at a time. */
export class RelaySocket {
  readonly #url: string;
  readonly #signal: AbortSignal | undefined;
  challenge = "";
  onChange = () => {};
  readonly #socket: WebSocket;
  #pendingRequest: PendingRequest | undefined;
  #timer: NodeJS.Timeout | undefined;
  #failure: Error | undefined;
  #lastId = 0;

  private constructor(url: string, signal: AbortSignal | undefined) {
    this.#url = url;
    this.#signal = signal;
    this.#socket = new WebSocket(url, { maxPayload: MAX_FRAME_BYTES, perMessageDeflate: false })
      .on("upgrade", ({ socket }) =>
        this.#socket.once("open", () => socket.on("data", () => this.#timer?.refresh())),
      )
      .on("message", (data) => this.#handleMessage(data))
      .on("error", (error: NodeJS.ErrnoException) =>
        this.#fail(`cannot be reached (${error.message || error.code})`),
      )
      .on("close", (code) => this.#fail(`closed the connection (${code})`));
    signal?.addEventListener("abort", this.close);
  }

  static async open(url: string, signal?: AbortSignal): Promise<RelaySocket> {
    const relay = new RelaySocket(url, signal);
    const hello = decodeFrame(greeting, await relay.#awaitReply(0, GREETING_TIMEOUT_MS));
    if (hello?.protocol === RELAY_PROTOCOL) {
      relay.challenge = hello.challenge;
      return relay;
    }
    relay.close();
    if (!hello) throw new HarborError("unreachable", `${url} is not a Harbor relay`, "Check the URL.");
    throw new HarborError(
      "unsupported_format",
      `The relay at ${url} uses protocol version ${hello.protocol}, but this Harbor uses version ${RELAY_PROTOCOL}`,
      hello.protocol > RELAY_PROTOCOL ? "Upgrade Harbor here." : "Upgrade the relay.",
    );
  }

  /** `codeLabel` names the kind of code in an error about that code. */
  async call<Name extends CallName>(
    call: Name,
    request: CallRequest<Name>,
    codeLabel?: string,
  ): Promise<CallReply<Name>> {
    const id = ++this.#lastId;
    const frame = encodeFrame({ id, call, with: request });
    const response = this.#awaitReply(id, REPLY_TIMEOUT_MS + frame.length * MS_PER_BYTE);
    if (!this.#failure) this.#socket.send(frame);
    const outcome = await response;
    if (typeof outcome === "string")
      throw new RemoteError(rejectionReasons.catch("failed").parse(outcome), codeLabel);
    const reply = relayCalls[call].reply.safeParse(outcome).data;
    if (reply) return reply as CallReply<Name>;
    throw this.#fail(`sent an invalid reply to "${call}"`);
  }

  readonly close = (): void => void this.#fail("was disconnected by this device");

  #awaitReply(id: number, timeoutMs: number): Promise<unknown> {
    if (this.#failure) return Promise.reject(this.#failure);
    const { promise, resolve, reject } = Promise.withResolvers<unknown>();
    this.#pendingRequest = { id, resolve, reject };
    this.#timer = setTimeout(
      () => this.#fail(`did not respond within ${Math.round(timeoutMs / 1000)} seconds`),
      timeoutMs,
    );
    return promise;
  }

  #handleMessage(data: unknown): void {
    const frame = this.#pendingRequest?.id === 0 ? { id: 0, reply: data } : decodeFrame(relayFrame, data);
    if (!frame) this.#fail("sent an invalid frame");
    else if (frame.id === undefined) this.onChange();
    else if (frame.id === this.#pendingRequest?.id)
      this.#takePendingRequest()?.resolve("refused" in frame ? frame.refused : frame.reply);
  }

  #takePendingRequest(): PendingRequest | undefined {
    const request = this.#pendingRequest;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#pendingRequest = undefined;
    return request;
  }

  #fail(reason: string): Error {
    if (this.#failure) return this.#failure;
    this.#failure = new HarborError(
      "unreachable",
      `The relay at ${this.#url} ${reason}`,
      "Unsent events stay on this device until the next sync.",
    );
    this.#signal?.removeEventListener("abort", this.close);
    this.#socket.terminate();
    this.#takePendingRequest()?.reject(this.#failure);
    this.onChange();
    return this.#failure;
  }
}
