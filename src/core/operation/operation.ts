import type * as z from "zod";
import type { Problem } from "../../../schemas/envelope.ts";
import type { Caller } from "./caller.ts";
import type { Context } from "./context.ts";
import type { OperationDeclaration } from "./declaration.ts";
import type { ConnectionListener } from "./exposure.ts";

export interface Reply<Row, Meta> {
  data: Row[];
  meta?: Meta;
  /** For a call that returns both results and an error. Other failures are thrown. */
  errors?: Problem[];
}

/** Runs `callback` with a context for `caller`, outside any operation. */
export type ContextRunner = (caller: Caller, callback: (context: Context) => Promise<void>) => Promise<void>;

/** One action of Harbor, declared once for every interface. */
export interface Operation<
  Input extends z.ZodObject = z.ZodObject,
  Row = unknown,
  Meta extends object = object,
  LibraryName extends string = string,
  WebName extends string = string,
> extends OperationDeclaration<Input, LibraryName, WebName> {
  /** Called for each MCP connection that is served this tool. */
  createListener?(withContext: ContextRunner): ConnectionListener;
  /** Runs again if a snapshot is found corrupt before its first commit or `context.runAfterEffect`. */
  run(input: z.output<Input>, context: Context): Promise<Reply<Row, Meta>>;
}

export function defineOperation<
  Input extends z.ZodObject,
  Row,
  Meta extends object = object,
  LibraryName extends string = never,
  WebName extends string = never,
>(
  declaration: Operation<Input, Row, Meta, LibraryName, WebName>,
): Operation<Input, Row, Meta, LibraryName, WebName> {
  return declaration;
}

export const isOperation = (value: unknown): value is Operation =>
  typeof value === "object" && value !== null && "run" in value && "input" in value;
