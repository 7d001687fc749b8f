import { setTimeout as delay } from "node:timers/promises";
import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type ClientCapabilities,
  type Implementation,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import * as z from "zod";
import type { Caller } from "../../core/operation/index.ts";
import { getFirstRoot, type Identity, listConversationIds } from "./identity.ts";

/** The client metadata in each request of the 2026 protocol revision. */
interface Envelope {
  [CLIENT_CAPABILITIES_META_KEY]?: ClientCapabilities;
  [CLIENT_INFO_META_KEY]?: Implementation;
}

const ROOTS_TIMEOUT_MS = 2000;
/** The SDK's own schema rejects a root that is not a file URL. */
const rootsResult = z.object({ roots: z.array(z.object({ uri: z.string() })) });

/** The client name and working directory that one connection has reported. */
export class Client {
  readonly identity: Identity;
  #root: Promise<string | undefined> | undefined;

  constructor(identity: Identity) {
    this.identity = identity;
  }

  resetRoots(): void {
    this.#root = undefined;
  }

  /**
   * Resolves the caller. Under the 2025 revision the server requests the roots. Under the 2026
   * revision it returns an input request instead, and the client repeats the call.
   */
  async resolveCaller(
    server: Server,
    { mcpReq }: ServerContext,
    session?: unknown,
  ): Promise<Caller | InputRequiredResult> {
    const envelope: Envelope = mcpReq.envelope ?? {};
    const declared = envelope[CLIENT_CAPABILITIES_META_KEY];
    if (!this.#root && declared?.roots) {
      if (!mcpReq.inputResponses)
        return inputRequired({ inputRequests: { roots: inputRequired.listRoots() } });
      const response = inputResponse(mcpReq.inputResponses, "roots");
      this.#root = Promise.resolve(response.kind === "roots" ? getFirstRoot(response.roots) : undefined);
    } else if (!this.#root && !declared && server.getClientCapabilities()?.roots) {
      this.#root = this.#requestRoot(server);
    }
    const client = envelope[CLIENT_INFO_META_KEY] ?? server.getClientVersion();
    return this.identity.getCaller(
      client?.name,
      await this.#root,
      listConversationIds(mcpReq._meta),
      session,
    );
  }

  /** Waits at most `ROOTS_TIMEOUT_MS`. A later response still applies to subsequent calls. */
  #requestRoot(server: Server): Promise<string | undefined> {
    const response = server.request({ method: "roots/list" }, rootsResult).then(
      ({ roots }) => getFirstRoot(roots),
      () => undefined,
    );
    const root = Promise.race([response, delay(ROOTS_TIMEOUT_MS, undefined)]);
    void response.then(() => {
      if (this.#root === root) this.#root = response;
    });
    return root;
  }

  /** Resolves once no call is waiting for the roots. */
  async waitForRoots(): Promise<void> {
    await this.#root;
  }
}
