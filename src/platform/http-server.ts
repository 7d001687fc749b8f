import { once } from "node:events";
import { createServer } from "node:http";
import { isIPv6 } from "node:net";
import { getRequestListener } from "@hono/node-server";

export interface HttpServer {
  /** Such as `http://127.0.0.1:4737`, with the port that was actually bound. */
  origin: string;
  /** False if other machines can connect. */
  isLocal: boolean;
  port: number;
  /** Stops accepting connections, awaits `drain`, then closes the open connections. */
  close(drain?: () => Promise<unknown>): Promise<void>;
}

/** The loopback address that reaches a server bound to each wildcard address. */
const LOOPBACK_BY_WILDCARD: Record<string, string> = { "0.0.0.0": "127.0.0.1", "::": "::1" };

/** Rejects with the system error if `host` and `port` cannot be bound. */
export async function startHttpServer(
  handleRequest: (request: Request) => Response | Promise<Response>,
  host: string,
  port: number,
): Promise<HttpServer> {
  const server = createServer(getRequestListener(handleRequest, { overrideGlobalObjects: false }));
  await once(server.listen(port, host), "listening");
  const boundAddress = server.address();
  if (!boundAddress || typeof boundAddress === "string")
    throw new Error(`The server on ${host} is not bound to a TCP port`);
  const name = LOOPBACK_BY_WILDCARD[boundAddress.address] ?? host;
  return {
    origin: `http://${isIPv6(name) ? `[${name}]` : name}:${boundAddress.port}`,
    isLocal: /^(127\.|::1$)/.test(boundAddress.address),
    port: boundAddress.port,
    async close(drain) {
      const closed = once(server.close(), "close");
      await drain?.();
      // A browser keeps its connections open for minutes.
      server.closeAllConnections();
      await closed;
    },
  };
}
