/** Runs the peers in a worker thread, which can be terminated if a document hangs it or exhausts its memory. */
import { parentPort } from "node:worker_threads";
import { Peer } from "./peer.ts";

export type Step = { id: number; session: number } & (
  | { files: Uint8Array[] }
  | { messages: Uint8Array[] }
  | { finish: true }
);

const peers = new Map<number, Peer>();

async function executeStep(step: Step): Promise<unknown> {
  if ("files" in step) return void peers.set(step.session, new Peer(step.files));
  const peer = peers.get(step.session);
  if (!peer) throw new Error("The reconciliation was interrupted");
  if ("messages" in step) return peer.exchange(step.messages);
  peers.delete(step.session);
  return peer.finish();
}

parentPort?.on("message", (step: Step) => {
  executeStep(step).then(
    (value) => parentPort?.postMessage({ id: step.id, value }),
    (error) => parentPort?.postMessage({ id: step.id, failure: String(error) }),
  );
});
