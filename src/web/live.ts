/** Polls the home's revision. One stream per tab would exhaust the browser's limit of six connections. */
import type { Envelope } from "../../schemas/envelope.ts";
import { hasPendingReads, requestEnvelope } from "./api.ts";
import { Store } from "./store.ts";

const POLL_MS = 1000;

export const revisionStore = new Store("");
/** The error of the last poll, or undefined if it succeeded. */
export const connectionErrorStore = new Store<Error | undefined>(undefined);

async function fetchRevision(): Promise<void> {
  try {
    const { data } = await requestEnvelope<Envelope<{ revision: string }>>("revision", {});
    // Skipped while a read is pending, or continuous writes would restart a slow read indefinitely.
    if (!hasPendingReads()) revisionStore.set(data[0]?.revision ?? "");
    connectionErrorStore.set(undefined);
  } catch (error) {
    if (error instanceof Error && error.message !== connectionErrorStore.value?.message)
      connectionErrorStore.set(error);
  }
}

/** Resolves after the first poll, so that no change after a page's first read is missed. */
export async function pollRevision(): Promise<void> {
  if (!document.hidden) await fetchRevision();
  setTimeout(pollRevision, POLL_MS);
}
