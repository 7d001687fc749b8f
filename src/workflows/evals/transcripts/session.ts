/** The bounded state retained while streaming a transcript: counts, the first request and the last steps. */
import type { Scrubber } from "../../../platform/redaction/index.ts";
import { isRunPrompt } from "../../runs/index.ts";
import { truncateMiddle } from "../privacy.ts";
import type { Step } from "../verdict.ts";

export interface SessionRecord {
  steps: Step[];
  /** The number of steps dropped after the first step. */
  omitted_steps: number;
}

const MAX_RECORD_BYTES = 512 << 10;
const MAX_STEPS = { messages: 80, tools: 200 };
const MAX_LENGTH = { message: 4000, call: 400, result: 800, model: 200 };
/** Most steps are dropped before the end, so redaction is deferred for texts up to this length. */
const MAX_UNREDACTED_LENGTH = 16_000;
const MAX_MODELS = 10;
const EVAL_TOOL_PATTERN = /harbor_eval_|\bharbor eval\b/;

type BufferedStep = Omit<Step, "ref"> & { line: number; call?: string };

export class Session {
  readonly #scrub: Scrubber;
  id: string | undefined;
  cwd: string | undefined;
  firstAt: number | undefined;
  lastAt: number | undefined;
  /** The state of the last turn. A format without an end marker never reaches "ended". */
  state: "open" | "answered" | "ended" | "aborted" = "open";
  origin: "person" | "subagent" | "fork" | "evaluation" | "backlog_run" = "person";
  line = 0;
  readonly models = new Set<string>();
  readonly counts = { user: 0, assistant: 0, tool: 0 };
  #firstRequest: BufferedStep | undefined;
  #messages: BufferedStep[] = [];
  #tools: BufferedStep[] = [];
  #omittedCount = 0;

  constructor(scrub: Scrubber) {
    this.#scrub = scrub;
  }

  recordTimestamp(timestamp: string | undefined): void {
    const time = Date.parse(timestamp ?? "");
    if (Number.isNaN(time)) return;
    this.firstAt ??= time;
    this.lastAt = Math.max(time, this.lastAt ?? time);
  }

  recordModel(model: string | undefined): void {
    if (model && model.length <= MAX_LENGTH.model && this.models.size < MAX_MODELS) this.models.add(model);
  }

  recordMessage(role: "user" | "assistant", text: string): void {
    if (!text.trim()) return;
    this.state = role === "user" ? "open" : "answered";
    if (role === "user" && this.counts.user === 0 && isRunPrompt(text)) this.origin = "backlog_run";
    this.counts[role]++;
    const step = { role, line: this.line, text: this.#limitText(text) };
    if (role === "user" && !this.#firstRequest) this.#firstRequest = step;
    else this.#appendStep(this.#messages, step, MAX_STEPS.messages - 1);
  }

  recordToolCall(call: string, name: string, input: string): void {
    const text = `${name} ${input}`;
    const isCommand = /bash|shell|exec/i.test(name);
    if (EVAL_TOOL_PATTERN.test(isCommand ? text : name)) this.origin = "evaluation";
    this.state = "open";
    this.counts.tool++;
    this.#appendStep(
      this.#tools,
      { role: "tool", line: this.line, call, text: this.#limitText(text) },
      MAX_STEPS.tools,
    );
  }

  recordToolResult(call: string, result: string, failed: boolean): void {
    const step = this.#tools.findLast((toolStep) => toolStep.call === call);
    if (step) Object.assign(step, { result: this.#limitText(result), failed: failed || step.failed });
  }

  /** Marks `call` as failed, or the latest tool call if `call` is the id of a tool nested in a script. */
  recordToolFailure(call: string | undefined): void {
    const step = this.#tools.findLast((toolStep) => toolStep.call === call) ?? this.#tools.at(-1);
    if (step) step.failed = true;
  }

  /** Drops the steps after `line`, which the user abandoned by rewinding. */
  rewindToLine(line: number): void {
    const isRetained = (step: BufferedStep) => step.line <= line;
    this.#messages = this.#messages.filter(isRetained);
    this.#tools = this.#tools.filter(isRetained);
    if (this.#firstRequest && !isRetained(this.#firstRequest)) this.#firstRequest = undefined;
  }

  /** Returns the redacted record, at most `MAX_RECORD_BYTES` as JSON. */
  buildRecord(): SessionRecord {
    const redactAndTruncate = (text: string, length: number) =>
      truncateMiddle(this.#redactText(text), length);
    const rest = [...this.#messages, ...this.#tools].sort((a, b) => a.line - b.line);
    const steps = [this.#firstRequest ?? [], rest].flat().map(
      ({ role, text, result, failed }, index): Step => ({
        ref: `s${index + 1}`,
        role,
        text: redactAndTruncate(text, role === "tool" ? MAX_LENGTH.call : MAX_LENGTH.message),
        ...(result !== undefined && { result: redactAndTruncate(result, MAX_LENGTH.result) }),
        ...(failed && { failed }),
      }),
    );
    const record = { steps, omitted_steps: this.#omittedCount };
    let byteCount = Buffer.byteLength(JSON.stringify(record));
    while (byteCount > MAX_RECORD_BYTES) {
      const [droppedStep] = steps.splice(1, 1);
      byteCount -= Buffer.byteLength(JSON.stringify(droppedStep));
      record.omitted_steps++;
    }
    return record;
  }

  #redactText(text: string): string {
    const isIdDistinctive = this.id !== undefined && this.id.length >= 8;
    return this.#scrub(isIdDistinctive ? text.replaceAll(String(this.id), "[REDACTED:session]") : text);
  }

  #limitText(text: string): string {
    return text.length > MAX_UNREDACTED_LENGTH
      ? truncateMiddle(this.#redactText(text), MAX_LENGTH.message)
      : text;
  }

  #appendStep(steps: BufferedStep[], step: BufferedStep, maxCount: number): void {
    if (steps.push(step) <= maxCount) return;
    steps.shift();
    this.#omittedCount++;
  }
}

/** Creates a line parser for one transcript format. The parser returns false for an unrecognized line. */
export type ParserFactory = (session: Session) => (line: unknown) => boolean;
