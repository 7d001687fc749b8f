import type * as z from "zod";
import type { Envelope } from "../schemas/envelope.ts";
import type { Runtime } from "../src/app/runtime.ts";
import type { Caller, CliExposure, Operation } from "../src/core/operation/index.ts";

export type Input = Record<string, unknown>;

/** The services available to a command's custom `run`. */
export interface CommandContext {
  runtime: Runtime;
  caller: Caller;
  /** The output format: "text", "json" or a key of the command's `formats`. */
  format: string;
  call<InputSchema extends z.ZodObject, Row, Meta extends object>(
    operation: Operation<InputSchema, Row, Meta>,
    input: Input,
    caller?: Caller,
  ): Promise<Envelope<Row, Meta>>;
  /** Prints `envelope` with the command's formatter. */
  printEnvelope(envelope: Envelope): Promise<void>;
}

/** A presenter. Only a CLI-only command sets the fields of `CliExposure`; the others get them from the registry. */
export interface Command<Row = unknown, Meta extends object = object>
  extends Partial<Omit<CliExposure, "path" | "section">> {
  /** The source of the command's description and flags. */
  operation: Pick<Operation, "description" | "input">;
  /** Flags that are not inputs of the operation, with their descriptions. */
  flags?: Record<string, string>;
  /** Commands that replace this one if the flag named by the key is set. */
  modes?: Record<string, Command>;
  /** The first argument starts another program's command line, whose flags Harbor must not parse. */
  wrapsCommand?: boolean;
  /** Inputs that get no flag. */
  omittedInputs?: string[];
  /** Returns an envelope to print, or the exit code if the command has printed its own output. */
  run(input: Input, terminal: CommandContext): Promise<Envelope<Row, Meta> | number | undefined>;
  text(envelope: Envelope<Row, Meta>): string | Promise<string>;
  /** The text output includes the hint, so it is not repeated on standard error. */
  printsHint?: boolean;
  /** Output formats other than text and JSON. */
  formats?: Record<string, (envelope: Envelope<Row, Meta>) => string | Promise<string>>;
}

type PresenterOptions<Row, Meta extends object> = Omit<Command<Row, Meta>, "operation" | "run"> &
  Partial<Pick<Command<Row, Meta>, "run">>;

/** Creates a presenter for `operation`. By default it calls the operation with the parsed arguments and flags. */
export function createCommand<InputSchema extends z.ZodObject, Row, Meta extends object>(
  operation: Operation<InputSchema, Row, Meta>,
  details: PresenterOptions<Row, Meta>,
): Command {
  return defineCommand<Row, Meta>({
    operation,
    run: (input, { call }) => call(operation, input),
    ...details,
  });
}

/** Erases the row type. That is safe because the formatters receive only what the command's own `run` returned. */
export const defineCommand = <Row, Meta extends object>(declaration: Command<Row, Meta>): Command =>
  declaration as Command;
