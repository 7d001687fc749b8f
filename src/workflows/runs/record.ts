/** The single write path for run events, and storage of the evidence that they reference. */

import { type Run, runsView } from "../../../projections/runs/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import type { DataOf } from "../../../schemas/event.ts";
import type { RunEvents } from "../../../schemas/runs.ts";
import { type Context, createEventDraft, decideAndCommit } from "../../core/operation/index.ts";
import { createRedactor } from "../../core/secrets.ts";
import { quoteValue } from "../../platform/text/index.ts";
import type { EvidenceStore } from "../../storage/results/index.ts";

export const storeEvidenceJson = (evidence: EvidenceStore, value: unknown): string =>
  evidence.put(Buffer.from(JSON.stringify(evidence.redactor.redactStrings(value))));

/** Returns undefined for purged evidence, as does `loadEvidenceJson`. */
export const loadEvidenceText = (evidence: EvidenceStore, digest: string | undefined): string | undefined =>
  digest === undefined ? undefined : evidence.get(digest)?.toString();

export function loadEvidenceJson<Value>(
  evidence: EvidenceStore,
  digest: string | undefined,
): Value | undefined {
  const text = loadEvidenceText(evidence, digest);
  return text === undefined ? undefined : JSON.parse(text);
}

export async function requireRun(id: string, context: Context, asOf?: string): Promise<Run> {
  const run = (await context.read(runsView, asOf)).stateMachine.getState(id);
  if (run) return run;
  throw new HarborError(
    "not_found",
    `run_id: run ${quoteValue(id)} not found`,
    '"harbor run list" lists the runs.',
  );
}

/** Appends the event if it is a valid transition, and returns the updated run. */
export function recordRunEvent<Type extends keyof RunEvents>(
  type: Type,
  input: DataOf<RunEvents[Type]>,
  context: Context,
): Promise<Run> {
  const { run: id } = input;
  return context.withLock(id, async () => {
    const data = (await createRedactor(context)).redactStrings(input);
    await decideAndCommit(context, {
      view: runsView,
      entity: id,
      event: createEventDraft(type, data),
      createError: (reason) => new HarborError("conflict", reason),
    });
    return requireRun(id, context);
  });
}
