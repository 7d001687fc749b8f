import { hash } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import * as Automerge from "@automerge/automerge";
import {
  type DocHandle,
  generateAutomergeUrl,
  interpretAsDocumentId,
  type Message,
  NetworkAdapter,
  type PeerId,
  Repo,
} from "@automerge/automerge-repo/slim";

const REMOTE_PEER_ID = "other" as PeerId;

/** A network adapter that buffers a repo's messages, for the caller to exchange in rounds. */
class InMemoryNetworkAdapter extends NetworkAdapter {
  outgoing: Uint8Array[] = [];

  override isReady = () => true;
  override whenReady = async () => {};
  override disconnect(): void {}

  override connect(peerId: PeerId): void {
    this.peerId = peerId;
    this.emit("peer-candidate", { peerId: REMOTE_PEER_ID, peerMetadata: { isEphemeral: true } });
  }

  override send({ data }: Message): void {
    if (data) this.outgoing.push(data);
  }
}

/**
 * One side of a segment reconciliation: a repo without storage that holds a copy of one document.
 * Invalid messages from the other side can corrupt only the copy.
 */
export class Peer {
  readonly #adapter = new InMemoryNetworkAdapter();
  readonly #repo = new Repo({ network: [this.#adapter] });
  readonly #handle: DocHandle<unknown>;
  readonly #startingHeads: Automerge.Heads;

  constructor(files: Uint8Array[]) {
    const docId = interpretAsDocumentId(generateAutomergeUrl());
    this.#handle = this.#repo.import(new Uint8Array(), { docId });
    this.#handle.update(() => Automerge.load(Buffer.concat(files)));
    this.#handle.doneLoading();
    this.#startingHeads = Automerge.getHeads(this.#handle.doc());
  }

  /** Applies `messages` and returns this side's replies. The sides have converged when neither has any. */
  async exchange(messages: Uint8Array[]): Promise<Uint8Array[]> {
    await nextTurn();
    const envelope = {
      type: "sync" as const,
      senderId: REMOTE_PEER_ID,
      targetId: this.#repo.peerId,
      documentId: this.#handle.documentId,
    };
    for (const data of messages) this.#adapter.emit("message", { ...envelope, data });
    await nextTurn();
    return this.#adapter.outgoing.splice(0);
  }

  /** Returns the changes received from the other side, and a digest of the document's heads. */
  finish(): { gained: Uint8Array; heads: string } {
    const document = this.#handle.doc();
    const heads = hash("sha256", Automerge.getHeads(document).sort().join(), "hex");
    const gained = Automerge.saveSince(document, this.#startingHeads);
    this.#adapter.emit("peer-disconnected", { peerId: REMOTE_PEER_ID });
    return { gained, heads };
  }
}
