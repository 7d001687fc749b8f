import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { WebSocket } from "ws";
import {
  buildChallengeMessage,
  type CallName,
  type CallRequest,
  RELAY_PROTOCOL,
  RelayRejectionError,
  relayCalls,
  requestFrame,
} from "../schemas/relay.ts";
import { decodeFrame, encodeFrame, type Reconciler, verifySignature } from "../src/sync/protocol/index.ts";
import { type AuthCall, authHandlers, deviceHandlers, requireMember } from "./accounts.ts";
import { aliasHandlers } from "./aliases.ts";
import { documentHandlers } from "./documents.ts";
import type { Limits, RateLimiter } from "./limits.ts";
import type { Metrics } from "./metrics.ts";
import { type ContextRunner, ReconciliationHandler } from "./reconciliation.ts";
import { blobHandlers } from "./shared-blobs.ts";
import type { Store } from "./store/index.ts";

/** State shared by all sessions of one relay process. */
export interface RelayContext {
  store: Store;
  limits: Limits;
  signupToken: string;
  rateLimiter: RateLimiter;
  reconciler: Reconciler;
  metrics: Metrics;
  onLogin(session: Session, account: string): void;
  onChange(account: string, sourceSession: Session): void;
}

const MEMBER_HANDLERS = { ...documentHandlers, ...deviceHandlers, ...blobHandlers, ...aliasHandlers };
const POLICY_VIOLATION = 1008;
/** A client awaits each reply, so more pending requests than this are a protocol violation. */
const MAX_PENDING_REQUESTS = 8;

const isCall = (name: string): name is CallName => Object.hasOwn(relayCalls, name);
const isAuthCall = (name: CallName): name is AuthCall => Object.hasOwn(authHandlers, name);

class ProtocolError extends Error {}

/** One WebSocket connection. It is anonymous until login, and then bound to that account permanently. */
export class Session {
  readonly socket: WebSocket;
  readonly #address: string;
  readonly #shared: RelayContext;
  member: { account: string; device: string } | undefined;
  /** Settles when every request received so far has been answered. */
  drained: Promise<void> = Promise.resolve();
  readonly #challenge = randomBytes(16).toString("hex");
  readonly #reconciliation: ReconciliationHandler;
  #pendingCount = 0;
  #isNotified = false;

  constructor(socket: WebSocket, address: string, shared: RelayContext) {
    this.socket = socket;
    this.#address = address;
    this.#shared = shared;
    this.#reconciliation = new ReconciliationHandler(shared.reconciler, this.#withContext);
    socket.on("error", () => shared.metrics.protocolViolations.inc({ reason: "bad frame" }));
    socket.on("close", () => void this.drained.then(() => this.#reconciliation.close()));
    socket.on("message", (data) => {
      if (++this.#pendingCount > MAX_PENDING_REQUESTS) return this.#disconnect("too many requests at once");
      this.drained = this.drained.then(() => this.#handleFrame(data)).finally(() => this.#pendingCount--);
    });
    void this.#sendFrame({ protocol: RELAY_PROTOCOL, challenge: this.#challenge });
  }

  /** Sends at most one change notification until the device's next `list`, which fails if it was revoked. */
  notifyChange(): void {
    if (!this.#isNotified) void this.#sendFrame({ changed: true });
    this.#isNotified = true;
  }

  #disconnect(reason: string): void {
    if (this.socket.readyState !== this.socket.OPEN) return;
    this.#shared.metrics.protocolViolations.inc({ reason });
    this.socket.close(POLICY_VIOLATION, reason);
    setTimeout(() => this.socket.terminate(), 1000).unref();
  }

  async #handleFrame(data: unknown): Promise<void> {
    const { metrics, rateLimiter } = this.#shared;
    if (this.socket.readyState !== this.socket.OPEN) return;
    const frame = decodeFrame(requestFrame, data);
    const call = frame && isCall(frame.call) ? frame.call : undefined;
    const delay = rateLimiter.reserveSlot(this.member?.account ?? this.#address);
    if (delay > 0) {
      metrics.rateLimited.inc();
      await sleep(delay);
    }
    // A newer client may try a call that this relay lacks, and continue without it.
    if (frame && !call && this.member) return this.#sendFrame({ id: frame.id, refused: "unknown_call" });
    const request = call && relayCalls[call].request.safeParse(frame?.with).data;
    if (!frame || !call || !request) return this.#disconnect("malformed request");
    metrics.bytes.inc({ direction: "in" }, data instanceof Uint8Array ? data.length : 0);
    const stopTimer = metrics.requests.startTimer({ call });
    try {
      const reply = await this.#dispatchCall(call, request);
      stopTimer({ outcome: "ok" });
      await this.#sendFrame({ id: frame.id, reply });
    } catch (error) {
      if (error instanceof ProtocolError) return this.#disconnect(error.message);
      if (!(error instanceof RelayRejectionError)) console.error(`harbor relay: ${call} failed: ${error}`);
      const refused = error instanceof RelayRejectionError ? error.reason : "failed";
      stopTimer({ outcome: refused });
      await this.#sendFrame({ id: frame.id, refused });
    }
  }

  /** `request` was parsed by the schema of `call`, so it has the handler's parameter type. */
  #dispatchCall(call: CallName, request: object): Promise<object> {
    if (isAuthCall(call)) return this.#authenticate(call, request as CallRequest<AuthCall>);
    if (call === "list") this.#isNotified = false;
    if (call === "reconcile" || call === "settle") return this.#reconciliation[call](request as never);
    return this.#withContext<object>((context) => MEMBER_HANDLERS[call](request as never, context));
  }

  async #authenticate(call: AuthCall, request: CallRequest<AuthCall>): Promise<object> {
    const { account, device, signature } = request;
    const { store, signupToken } = this.#shared;
    if (this.member) throw new ProtocolError("already logged in");
    if (!verifySignature(device, buildChallengeMessage(account, this.#challenge), signature))
      throw new ProtocolError("bad signature");
    const reply = await store.withAccount<object>(account, (accountStore) =>
      authHandlers[call](request as never, { accountStore, now: Date.now(), signupToken }),
    );
    if (call === "login") {
      this.member = { account, device };
      this.#shared.onLogin(this, account);
    }
    return reply;
  }

  /** Checks membership on every request, so that a revocation takes effect immediately in every process. */
  readonly #withContext: ContextRunner = async (callback) => {
    if (!this.member) throw new ProtocolError("not logged in");
    const { account, device } = this.member;
    const { store, limits } = this.#shared;
    let hasChanged = false;
    const changed = () => {
      hasChanged = true;
    };
    const result = await store.withAccount(account, async (accountStore) =>
      callback({
        accountStore,
        record: requireMember(await accountStore.readRecord(), device),
        device,
        limits,
        now: Date.now(),
        markChanged: changed,
      }),
    );
    if (hasChanged) this.#shared.onChange(account, this);
    return result;
  };

  /** Resolves once `frame` is written, so that replies cannot accumulate for a client that does not read. */
  #sendFrame(frame: object): Promise<void> {
    const bytes = encodeFrame(frame);
    this.#shared.metrics.bytes.inc({ direction: "out" }, bytes.length);
    return new Promise((resolve) => this.socket.send(bytes, () => resolve()));
  }
}
