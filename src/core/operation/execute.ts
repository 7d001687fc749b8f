import type * as z from "zod";
import type { Envelope } from "../../../schemas/envelope.ts";
import { toProblem } from "../../platform/problem.ts";
import { formatCount } from "../../platform/text/index.ts";
import type { Caller } from "./caller.ts";
import { Context } from "./context.ts";
import { countDamagedFiles } from "./damage.ts";
import { getDenialReason } from "./declaration.ts";
import { parseInput } from "./input.ts";
import type { Operation } from "./operation.ts";
import type { Resources } from "./resources.ts";

/** Validates `raw` and runs `operation`. Never throws: errors are returned in the envelope. */
export async function executeOperation<Input extends z.ZodObject, Row, Meta extends object>(
  operation: Operation<Input, Row, Meta>,
  raw: unknown,
  resources: Resources,
  caller: Caller,
): Promise<Envelope<Row, Meta>> {
  let warnings = new Set<string>();
  const envelope: Envelope<Row, Meta> = { data: [], meta: {}, errors: [] };
  try {
    const context = await Context.create(resources, caller);
    context.role.throwIfDenied(getDenialReason(operation, context.role));
    warnings = context.warnings;
    // Restoring a deleted file does not update the journal.
    if (resources.log.lossDetector.isSuspected) resources.log.rescan();
    const input = parseInput(operation.input, raw ?? {});
    const {
      data,
      meta,
      errors = [],
    } = await resources.views.retryOnCorruptSnapshot(
      () => operation.run(input, context),
      () => !context.hasEffects,
    );
    Object.assign(envelope, { data, meta: meta ?? {}, errors });
  } catch (error) {
    envelope.errors.push(toProblem(error, resources.log.home));
  }
  const damagedFileCount = await countDamagedFiles(resources).catch((error) => {
    warnings.add(`The check for missing log files failed: ${toProblem(error, resources.log.home).message}`);
    return resources.log.listDamage().length;
  });
  if (damagedFileCount > 0)
    warnings.add(
      `The log has ${formatCount(damagedFileCount, "damaged file")}, so notes may be missing. Run "harbor doctor".`,
    );
  if (warnings.size > 0) envelope.meta.warnings = [...warnings];
  return envelope;
}
