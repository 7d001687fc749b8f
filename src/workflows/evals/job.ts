/** The request for a job of any kind, and the prepared job that results from reading its files. */
import * as z from "zod";
import { AGENTS } from "../../../schemas/eval-files.ts";
import type { JobData } from "../../../schemas/evals.ts";
import type { Scrubber } from "../../platform/redaction/index.ts";
import type { TempDirectory } from "./temp-directory.ts";
import type { TrialResult } from "./verdict.ts";

const commonFields = z.object({ name: z.string().optional(), repeats: z.int(), parallel: z.int() });
const candidateRequestSchema = commonFields.extend({
  candidate: z.string(),
  model: z.string().optional(),
  docker: z.boolean(),
});

/** All paths are absolute. */
export const requestSchema = z.discriminatedUnion("kind", [
  candidateRequestSchema.extend({ kind: z.literal("tasks"), dataset: z.string(), evaluator: z.string() }),
  candidateRequestSchema.extend({ kind: z.literal("quick"), instruction: z.string() }),
  commonFields.extend({ kind: z.literal("meta"), evaluator: z.string(), truth: z.string() }),
  commonFields.extend({
    kind: z.literal("sessions"),
    sources: z.array(z.object({ client: z.enum(["claude-code", "codex"]), file: z.string() })),
    judge: z.object({
      agent: z.enum(AGENTS).optional(),
      command: z.array(z.string()).optional(),
      model: z.string().optional(),
    }),
  }),
]);

export type JobRequest<Kind = string> = z.infer<typeof requestSchema> & { kind: Kind };

export interface SessionSummary {
  id: string;
  client: string;
  models: string[];
  started_at: string | null;
  ended_at: string | null;
  requests: number;
  answers: number;
  tool_calls: number;
  skipped_lines: number;
  /** The size of the record sent to the judge. */
  bytes: number;
}

/** What the user approves. It contains no transcript text. */
export interface ConsentTerms {
  runs?: string;
  judge: string;
  independence?: "independent" | "same_model" | "unknown";
  sends: string;
  cost_bound: string;
  sessions?: SessionSummary[];
}

export interface TrialWorker {
  runTrial(taskIndex: number): Promise<TrialResult>;
  close?(): Promise<void>;
}

/** A counter that persists across processes. */
export interface RequestCounter {
  getCount(): number;
  increment(): void;
}

/** Resources shared by a job's trials within one process. */
export interface JobContext {
  signal: AbortSignal;
  tempDirectory: TempDirectory;
}

export interface PreparedJob {
  job: Pick<JobData, "tasks" | "dataset" | "candidate" | "evaluator" | "criteria" | "environment">;
  terms: ConsentTerms;
  scrub: Scrubber;
  createWorker(jobContext: JobContext, requests: RequestCounter): Promise<TrialWorker>;
}
