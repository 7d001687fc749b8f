/** The write path of every entity that is a state machine: features, runs and the farm. */
import type { Projection } from "../../../projections/projection.ts";
import type { HarborError } from "../../../schemas/envelope.ts";
import type { EventDraft } from "../../storage/log/index.ts";
import type { Context } from "./context.ts";

interface MachineReader {
  stateMachine: {
    getLastStamp(entity: string): number | undefined;
    getRejectionReason(
      entity: string,
      event: { type: string; data: unknown; stamp: number },
    ): string | undefined;
    getVoidReason(eventId: string): string | undefined;
  };
}

interface Transition<Reader> {
  view: Projection<Reader>;
  entity: string;
  event: EventDraft;
  /** Builds the error for a rejected event. `reader` holds the entity's current state. */
  createError(reason: string, reader: Reader): HarborError;
}

/** Commits `event` if the entity's state allows it, and returns the view's reader with the event applied. */
export async function decideAndCommit<Reader extends MachineReader>(
  context: Context,
  { view, entity, event, createError }: Transition<Reader>,
): Promise<Reader> {
  const before = await context.read(view);
  const after = before.stateMachine.getLastStamp(entity);
  const stamp = Math.max(context.now() * 1000, after ?? 0);
  const rejection = before.stateMachine.getRejectionReason(entity, {
    type: event.type,
    data: event.data,
    stamp,
  });
  if (rejection !== undefined) throw createError(rejection, before);

  const [eventId = ""] = await context.commit([{ ...event, after }]);
  return context.runAfterEffect(async () => {
    const reader = await context.read(view);
    // Another process can commit a conflicting event between the check and the commit.
    const voidReason = reader.stateMachine.getVoidReason(eventId);
    if (voidReason) throw createError(voidReason, reader);
    return reader;
  });
}
