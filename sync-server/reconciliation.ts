import { type CallReply, type CallRequest, RelayRejectionError } from "../schemas/relay.ts";
import type { Reconciler, Reconciliation } from "../src/sync/protocol/index.ts";
import { appendWithinQuota } from "./documents.ts";
import { MAX_RECONCILED_BYTES } from "./limits.ts";
import type { RequestContext } from "./request-context.ts";

export type ContextRunner = <T>(callback: (context: RequestContext) => Promise<T>) => Promise<T>;

/** One connection's reconciliation. The account is locked only to read the document and to store the result. */
export class ReconciliationHandler {
  readonly #reconciler: Reconciler;
  readonly #withContext: ContextRunner;
  #active: { doc: string; position: string; peer: Reconciliation } | undefined;

  constructor(reconciler: Reconciler, withContext: ContextRunner) {
    this.#reconciler = reconciler;
    this.#withContext = withContext;
  }

  async reconcile({ doc, first, messages }: CallRequest<"reconcile">): Promise<CallReply<"reconcile">> {
    const chunks = await this.#withContext(async ({ accountStore }) => {
      const stored = await accountStore.findDocument(doc);
      if (stored?.retired) throw new RelayRejectionError("retired");
      if (!stored || stored.bytes > MAX_RECONCILED_BYTES) throw new RelayRejectionError("failed");
      return first ? accountStore.readChunks(doc, 0, MAX_RECONCILED_BYTES) : [];
    });
    const position = chunks.at(-1)?.position;
    if (position) {
      this.close();
      const peer = await this.#reconciler.begin(chunks.slice(1).map(({ bytes }) => bytes));
      this.#active = peer && { doc, position, peer };
    }
    if (this.#active?.doc !== doc) throw new RelayRejectionError("failed");
    return { messages: await this.#active.peer.exchange(messages) };
  }

  async settle({ doc }: CallRequest<"settle">): Promise<CallReply<"settle">> {
    const active = this.#active;
    if (active?.doc !== doc) throw new RelayRejectionError("failed");
    this.#active = undefined;
    const { gained, heads } = await active.peer.finish();
    return this.#withContext(async (context) => {
      const stored = await context.accountStore.findDocument(doc);
      if (!stored || stored.retired) throw new RelayRejectionError(stored ? "retired" : "failed");
      if (gained.length === 0) return { position: active.position, heads };
      const after = await appendWithinQuota(context, doc, [gained]);
      context.markChanged();
      // If another device appended concurrently, return the old position, because the caller lacks those chunks.
      return { position: stored.head === active.position ? after : active.position, heads };
    });
  }

  close(): void {
    this.#active?.peer.finish().catch(() => {});
    this.#active = undefined;
  }
}
