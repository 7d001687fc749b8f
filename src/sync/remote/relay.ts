import { HarborError } from "../../../schemas/envelope.ts";
import { buildChallengeMessage, type CallReply, type CallRequest } from "../../../schemas/relay.ts";
import { derivePublicKey, Reconciler, signText } from "../protocol/index.ts";
import { RemoteError } from "./errors.ts";
import type { AuthClient, Remote, RemoteDocument } from "./remote.ts";
import { RelaySocket } from "./socket.ts";

/** Automerge's sync protocol usually needs three round trips, and occasionally more. */
const MAX_ROUND_TRIPS = 12;

class RelayRemote implements Remote {
  readonly #socket: RelaySocket;
  readonly #reconciler = new Reconciler();
  #listing: { tag?: string; docs: RemoteDocument[] } = { docs: [] };
  /** The blob list's tag from the last listing, and the cached list. A local change invalidates both. */
  #blobCache: { tag: string | undefined; blobs: CallReply<"drops">["drops"] | undefined } | undefined;

  constructor(socket: RelaySocket) {
    this.#socket = socket;
  }

  async list(): Promise<RemoteDocument[]> {
    const {
      tag,
      docs = this.#listing.docs,
      drops_tag,
    } = await this.#socket.call("list", { unless: this.#listing.tag });
    this.#listing = { tag, docs };
    if (!drops_tag || drops_tag !== this.#blobCache?.tag)
      this.#blobCache = { tag: drops_tag, blobs: drops_tag ? undefined : [] };
    return docs;
  }

  fetch = async (doc: string, after?: string) => (await this.#socket.call("fetch", { doc, after })).found;
  store = (request: CallRequest<"store">) => this.#socket.call("store", request);
  retire = async (doc: string, at: string | undefined) =>
    (await this.#socket.call("retire", { doc, at })).retired;
  listDevices = () => this.#socket.call("devices", {});
  rename = async (name: Uint8Array) => void (await this.#socket.call("rename", { name }));
  revoke = async (device: string) => void (await this.#socket.call("revoke", { device }));
  registerAlias = async (name: string) => void (await this.#socket.call("signpost", { name }));
  resolveAlias = async (name: string) => (await this.#socket.call("follow", { name })).account;

  async listBlobs(): Promise<CallReply<"drops">["drops"]> {
    const drops = this.#blobCache?.blobs ?? (await this.#socket.call("drops", {})).drops;
    if (this.#blobCache) this.#blobCache.blobs = drops;
    return drops;
  }

  async putBlob(request: CallRequest<"drop">): Promise<number> {
    this.#blobCache = undefined;
    return (await this.#socket.call("drop", request)).expires_at;
  }

  async deleteBlob(drop: string): Promise<void> {
    this.#blobCache = undefined;
    await this.#socket.call("undrop", { drop }, "share");
  }

  async reconcile(doc: string, files: Uint8Array[]): Promise<{ gained: Uint8Array; position: string }> {
    const peer = await this.#reconciler.begin(files);
    if (!peer) throw new RemoteError("failed");
    let messages = await peer.exchange([]);
    for (let roundTrip = 0; messages.length > 0 && roundTrip < MAX_ROUND_TRIPS; roundTrip++) {
      messages = await peer.exchange(
        (await this.#socket.call("reconcile", { doc, first: roundTrip === 0, messages })).messages,
      );
    }
    const { gained, heads } = await peer.finish();
    const committed = await this.#socket.call("settle", { doc });
    if (committed.heads !== heads) throw new RemoteError("failed");
    return { gained, position: committed.position };
  }

  watch(listener: () => void): void {
    this.#socket.onChange = listener;
  }

  close(): void {
    this.#socket.onChange = () => {};
    this.#socket.close();
    this.#reconciler.close();
  }
}

const signChallenge = (account: string, seed: string, { challenge }: RelaySocket) => ({
  account,
  device: derivePublicKey(seed),
  signature: signText(seed, buildChallengeMessage(account, challenge)),
});

export function createRelayAuthClient(url: string, signal?: AbortSignal): AuthClient {
  async function withSocket<T>(work: (socket: RelaySocket) => Promise<T>): Promise<T> {
    const socket = await RelaySocket.open(url, signal);
    return work(socket).finally(socket.close);
  }
  return {
    async signUp({ account, seed, name }, recovery, token) {
      if (!token)
        throw new HarborError(
          "invalid_input",
          "token is required to create an account on a relay",
          "The relay prints the token at startup.",
        );
      await withSocket((socket) =>
        socket.call("signup", { ...signChallenge(account, seed, socket), token, name, recovery }),
      );
    },

    async recover({ account, seed, name }, recoverySeed) {
      await withSocket((socket) =>
        socket.call("recover", {
          ...signChallenge(account, recoverySeed, socket),
          enrols: derivePublicKey(seed),
          name,
        }),
      );
    },

    claim: ({ account, seed }, drop, codeLabel) =>
      withSocket((socket) =>
        socket.call("claim", { ...signChallenge(account, seed, socket), drop }, codeLabel),
      ),

    async logIn(account, seed) {
      const socket = await RelaySocket.open(url, signal);
      try {
        await socket.call("login", signChallenge(account, seed, socket));
      } catch (error) {
        socket.close();
        throw error;
      }
      return new RelayRemote(socket);
    },
  };
}
