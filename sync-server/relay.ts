import { once } from "node:events";
import http from "node:http";
import { WebSocketServer } from "ws";
import { MAX_FRAME_BYTES } from "../schemas/relay.ts";
import { Reconciler } from "../src/sync/protocol/index.ts";
import { DEFAULT_LIMITS, type Limits, RateLimiter } from "./limits.ts";
import { createMetrics } from "./metrics.ts";
import { type RelayContext, Session } from "./session.ts";
import { removeExpiredBlobs } from "./shared-blobs.ts";
import type { Store } from "./store/index.ts";

interface RelayOptions {
  store: Store;
  host: string;
  port: number;
  signupToken?: string | undefined;
  limits?: Partial<Limits>;
}

export interface Relay {
  url: string;
  signupToken: string;
  /** Completes the requests in progress, then closes the sockets. */
  close(): Promise<void>;
}

const HEARTBEAT_MS = 30_000;
const CLEANUP_INTERVAL_MS = 3_600_000;
/** The maximum number of bytes that a socket may send before login. */
const MAX_ANONYMOUS_BYTES = 64 << 10;
const SHUTDOWN_TIMEOUT_MS = 5000;
const GOING_AWAY = 1001;

async function handleHttpRequest(
  { url }: http.IncomingMessage,
  response: http.ServerResponse,
  { store, metrics }: RelayContext,
): Promise<void> {
  const sendResponse = (status: number, body: string, type = "text/plain") =>
    void response.writeHead(status, { "content-type": type }).end(body);
  if (url === "/healthz")
    return store.checkHealth().then(
      () => sendResponse(200, "ok\n"),
      () => sendResponse(503, "storage is unreachable\n"),
    );
  if (url === "/metrics")
    return sendResponse(200, await metrics.registry.metrics(), metrics.registry.contentType);
  sendResponse(404, "This is a Harbor relay. Devices connect to it by WebSocket.\n");
}

export async function startRelay({ store, host, port, ...options }: RelayOptions): Promise<Relay> {
  const limits = { ...DEFAULT_LIMITS, ...options.limits };
  const sessions = new Map<Session, { isAlive: boolean }>();
  const sessionsByAccount = new Map<string, Set<Session>>();
  const notifySessions = (account?: string, excludedSession?: Session) => {
    for (const session of (account ? sessionsByAccount.get(account) : sessions.keys()) ?? [])
      if (session !== excludedSession && session.member) session.notifyChange();
  };
  const shared: RelayContext = {
    store,
    limits,
    signupToken: options.signupToken ?? (await store.getSignupToken()),
    rateLimiter: new RateLimiter(limits.requestsPerSecond),
    reconciler: new Reconciler(),
    metrics: createMetrics(),
    onLogin(session, account) {
      if (sessions.has(session)) sessionsByAccount.getOrInsertComputed(account, () => new Set()).add(session);
    },
    onChange(account, sourceSession) {
      notifySessions(account, sourceSession);
      // Devices also poll periodically, so a lost notification only delays them.
      store.publishChange(account).catch(() => {});
    },
  };
  await store.serve(notifySessions);

  const server = http.createServer((request, response) => void handleHttpRequest(request, response, shared));
  server.maxConnections = limits.connections;
  // Reject browsers: they always send an Origin header, and devices never do.
  const sockets = new WebSocketServer({
    server,
    maxPayload: MAX_FRAME_BYTES,
    verifyClient: ({ origin }: { origin?: string }) => !origin,
  });
  sockets
    .on("error", () => {})
    .on("connection", (socket, request) => {
      const session = new Session(socket, request.socket.remoteAddress ?? "", shared);
      const liveness = { isAlive: true };
      sessions.set(session, liveness);
      shared.metrics.connections.inc();
      request.socket.on("data", () => {
        liveness.isAlive = true;
        if (!session.member && request.socket.bytesRead > MAX_ANONYMOUS_BYTES) socket.terminate();
      });
      socket.on("close", () => {
        const account = session.member?.account ?? "";
        sessions.delete(session);
        shared.metrics.connections.dec();
        if (sessionsByAccount.get(account)?.delete(session) && sessionsByAccount.get(account)?.size === 0)
          sessionsByAccount.delete(account);
      });
    });
  await once(server.listen(port, host), "listening");

  const heartbeat = setInterval(() => {
    shared.rateLimiter.evictIdleCallers();
    for (const [{ socket, member }, liveness] of sessions) {
      if (!liveness.isAlive) socket.terminate();
      else if (member) socket.ping();
      liveness.isAlive = false;
    }
  }, HEARTBEAT_MS);
  const runCleanup = () =>
    removeExpiredBlobs(store, Date.now()).catch((error) =>
      console.error(`harbor relay: removing expired blobs failed: ${error}`),
    );
  let pendingCleanup = runCleanup();
  const cleanupTimer = setInterval(() => {
    pendingCleanup = runCleanup();
  }, CLEANUP_INTERVAL_MS);

  const address = server.address();
  return {
    url: `ws://${host.includes(":") ? `[${host}]` : host}:${typeof address === "object" ? address?.port : port}`,
    signupToken: shared.signupToken,
    async close() {
      clearInterval(heartbeat);
      clearInterval(cleanupTimer);
      const closed = new Promise((resolve) => server.close(resolve));
      const deadline = setTimeout(() => {
        for (const { socket } of sessions.keys()) socket.terminate();
      }, SHUTDOWN_TIMEOUT_MS);
      await Promise.all(
        [...sessions.keys()].map(({ drained, socket }) => drained.then(() => socket.close(GOING_AWAY))),
      );
      server.closeAllConnections();
      await Promise.all([closed, pendingCleanup]);
      clearTimeout(deadline);
      shared.reconciler.close();
    },
  };
}
