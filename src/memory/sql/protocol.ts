import type { Problem } from "../../../schemas/envelope.ts";
import type { LogPosition } from "../../../schemas/event.ts";

export const MEMORY_LIMIT_MIB = 256;

export interface QueryRequest {
  /** If undefined, the request returns the table descriptions. */
  sql: string | undefined;
  asOf: LogPosition | undefined;
  limit: number;
  offset: number;
  budget: number;
}

export interface QueryResult {
  data: Record<string, unknown>[];
  meta: { columns: string[]; truncated?: number; next_offset?: number; hint?: string };
}

/** `started` is sent when the views are ready, and starts the timeout. */
export type WorkerMessage = { started: true } | { result: QueryResult } | { problem: Problem };
