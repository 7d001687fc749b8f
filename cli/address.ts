import { HarborError } from "../schemas/envelope.ts";
import { getErrorCode } from "../src/platform/filesystem/index.ts";
import { quoteValue } from "../src/platform/text/index.ts";

/** Starts a server at `addr`, which is "host:port" or a loopback port. Converts bind errors to `HarborError`. */
export async function listenOnAddress<Server>(
  addr: string,
  start: (host: string, port: number) => Promise<Server>,
): Promise<Server> {
  const [, bracketed, plain, port] = /^(?:(?:\[([^\]]+)\]|([^:\s]*)):)?(\d{1,5})$/.exec(addr) ?? [];
  if (!port || Number(port) > 65_535)
    throw new HarborError("invalid_input", `addr: ${quoteValue(addr)} is not host:port`);
  try {
    return await start(bracketed ?? (plain || "127.0.0.1"), Number(port));
  } catch (error) {
    const code = getErrorCode(error);
    if (code === "EADDRNOTAVAIL" || code === "ENOTFOUND")
      throw new HarborError("invalid_input", `addr: ${quoteValue(addr)} is not an address of this machine`);
    if (code !== "EADDRINUSE") throw error;
    throw new HarborError(
      "conflict",
      `Address ${addr} is already in use`,
      "Choose another port, or 0 for any free port.",
    );
  }
}

export async function serveHttp(addr: string, fetch: (request: Request) => Response | Promise<Response>) {
  const { startHttpServer } = await import("../src/platform/http-server.ts");
  return listenOnAddress(addr, (host, port) => startHttpServer(fetch, host, port));
}
