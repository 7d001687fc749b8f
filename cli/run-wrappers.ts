/** Wrappers for commands that start other programs, or whose result a script acts on. */
import type * as z from "zod";
import type { Envelope } from "../schemas/envelope.ts";
import type { Caller, Operation } from "../src/core/operation/index.ts";
import type { CommandContext, Input } from "./command.ts";
import { createInterruptSignal } from "./interrupt.ts";

/** Exit code for a negative result of a successful command, so that "harbor … && deploy" stops. */
const NEGATIVE_EXIT_CODE = 3;

/** Passes Ctrl-C to `operation` as an abort signal, so that it can record the interruption and clean up. */
export const createInterruptibleRun =
  <InputSchema extends z.ZodObject, Row, Meta extends object>(
    operation: Operation<InputSchema, Row, Meta>,
    callerOptions: Pick<Caller, "onProgress"> = {},
  ) =>
  (input: Input, { runtime, caller }: CommandContext) =>
    runtime.call(operation, input, { ...caller, ...callerOptions, signal: createInterruptSignal() });

/** Exits with `NEGATIVE_EXIT_CODE` unless every row satisfies `isPassing`. */
export const requirePassingResult =
  <Row, Meta extends object>(
    run: (input: Input, terminal: CommandContext) => Promise<Envelope<Row, Meta>>,
    isPassing: (row: Row) => boolean,
  ) =>
  async (input: Input, terminal: CommandContext) => {
    const envelope = await run(input, terminal);
    if (envelope.errors.length > 0 || envelope.data.every(isPassing)) return envelope;
    await terminal.printEnvelope(envelope);
    return NEGATIVE_EXIT_CODE;
  };
