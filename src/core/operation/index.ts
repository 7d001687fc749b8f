export { toProblem } from "../../platform/problem.ts";
export { createEventDraft, type EventDraft } from "../../storage/log/index.ts";
export {
  collectPageItems,
  estimateTokenBytes,
  type Measure,
  measureJsonBytes,
  type PageMeta,
  paginateRows,
  RESERVED_BYTES,
  sliceWithinBytes,
} from "./budget.ts";
export type { Caller, Connection, MemorySettings, Progress } from "./caller.ts";
export { Context } from "./context.ts";
export { countDamagedFiles } from "./damage.ts";
export { decideAndCommit } from "./decide.ts";
export {
  getDenialReason,
  type OperationDeclaration,
  RECALL_PERMISSION,
  REMEMBER_PERMISSION,
} from "./declaration.ts";
export { executeOperation } from "./execute.ts";
export { type CliExposure, type ConnectionListener, DEFAULT_TOOL_GROUPS, TOOL_GROUPS } from "./exposure.ts";
export { parseInput, parseList } from "./input.ts";
export { multiplexOperations } from "./multiplex.ts";
export { type ContextRunner, defineOperation, isOperation, type Operation, type Reply } from "./operation.ts";
export { listParameters, type Parameter } from "./parameters.ts";
export type { Resources } from "./resources.ts";
