/** Agent calls of a run. Each call is checked against the limits and reserved in the log before it starts. */
import * as z from "zod";
import type { Call, Run, Task } from "../../../projections/runs/index.ts";
import type { RunConfig } from "../../../schemas/run-config.ts";
import type { AgentRole } from "../../../schemas/runs.ts";
import { formatCount, truncateText } from "../../platform/text/index.ts";
import { type Access, callAgent, extractJson } from "../agent-cli/index.ts";
import type { Driver } from "./driver.ts";
import { resolveAgent } from "./files.ts";
import { buildRunBrief } from "./memory.ts";
import { Pause, TaskBlock } from "./pause.ts";
import { sumCalls, sumTokens } from "./rows.ts";

const ROLES = {
  scheduler: { access: "none", turns: "max_turns_manager" },
  planner: { access: "read", turns: "max_turns_planner" },
  plan_reviewer: { access: "read", turns: "max_turns_manager" },
  implementer: { access: "write", turns: "max_turns_implementer" },
  acceptance: { access: "run", turns: "max_turns_qa" },
  triage: { access: "none", turns: "max_turns_manager" },
  diagnosis: { access: "read", turns: "max_turns_diagnosis" },
  code_reviewer: { access: "read", turns: "max_turns_reviewer" },
} as const satisfies Record<AgentRole, { access: Access; turns: keyof RunConfig }>;

export interface CallRequest {
  role: AgentRole;
  task?: Task | undefined;
  prompt: string;
  cwd: string;
  session?: string | undefined;
}

const CENT = 0.01;

/** Returns the cost limit of the next call in USD. A call with unknown cost counts as its `reserved_usd`. */
function computeCallBudget({ calls }: Run, config: RunConfig): number | null {
  const { max_run_cost_usd: limit, max_call_cost_usd: maxCallCost, max_active_planners } = config;
  if (limit === null) return maxCallCost;
  const getCallCost = (call: Call) => call.cost_usd ?? call.reserved_usd;
  const unpricedCall = calls.find((call) => getCallCost(call) === null);
  if (unpricedCall)
    throw new Pause(
      "cost_limit",
      `call ${unpricedCall.call} has no known cost, so max_run_cost_usd cannot be kept`,
    );
  const remainingBudget = limit - calls.reduce((sum, call) => sum + (getCallCost(call) ?? 0), 0) + 1e-9;
  if (remainingBudget < CENT)
    throw new Pause("cost_limit", `it has spent the $${limit} that max_run_cost_usd allows`);
  const callLimit = Math.min(
    maxCallCost ?? Math.max(CENT, remainingBudget / max_active_planners),
    remainingBudget,
  );
  // Rounds down to four decimal places; the epsilon absorbs floating-point error.
  return Math.floor(callLimit * 1e4 + 1e-6) / 1e4;
}

function reserveCall(driver: Driver, { role, task }: CallRequest, prompt: string) {
  return driver.context.withLock(`${driver.run.id} calls`, async () => {
    await driver.pollRequests();
    const { run, config } = driver;
    if (run.calls.length >= config.max_agent_calls)
      throw new Pause(
        "call_limit",
        `it has made the ${formatCount(config.max_agent_calls, "call")} that max_agent_calls allows`,
      );
    const maxTaskCalls = config.max_task_agent_calls;
    if (
      task &&
      maxTaskCalls !== null &&
      run.calls.filter((call) => call.task === task.id).length >= maxTaskCalls
    )
      throw new TaskBlock(
        task.id,
        "task_call_limit",
        `it has had the ${formatCount(maxTaskCalls, "call")} that max_task_agent_calls allows`,
      );
    const reserved = { call: run.calls.length + 1, reserved_usd: computeCallBudget(run, config) };
    await driver.recordEvent("run.call_reserved", {
      ...reserved,
      role,
      task: task?.id,
      prompt: driver.evidence.put(prompt),
    });
    return reserved;
  });
}

function getSessionTotals({ calls }: Run, session: string) {
  const sessionCalls = calls.filter((call) => call.session === session);
  return {
    session,
    usage: sumTokens(sessionCalls),
    costUsd: sumCalls(sessionCalls, (call) => call.cost_usd),
  };
}

async function executeCall<Value>(
  driver: Driver,
  request: CallRequest,
  parseReply: (text: string) => Value | undefined,
): Promise<Value> {
  const { config, context, checks } = driver;
  const { role, task, cwd, session } = request;
  const prompt = [session ? "" : await buildRunBrief(driver.run, context), request.prompt]
    .join("\n\n")
    .trim();
  const { call, reserved_usd } = await reserveCall(driver, request, prompt);
  const result = await callAgent(resolveAgent(config, driver.run.repo), {
    prompt,
    cwd,
    access: ROLES[role].access,
    signal: context.caller.signal,
    resume: session ? getSessionTotals(driver.run, session) : undefined,
    timeoutMs: config.agent_timeout_seconds * 1000,
    maxTurns: config[ROLES[role].turns],
    maxCostUsd: reserved_usd ?? undefined,
    env: { ...driver.pushGuardEnv, HARBOR_HOME: context.log.home, HARBOR_RUN: driver.run.id },
    onSession:
      role === "implementer"
        ? (id) => driver.recordEvent("run.session_opened", { call, session: id })
        : undefined,
  });
  const text = result.ok ? checks.scrub(result.text) : undefined;
  const value = text === undefined ? undefined : parseReply(text);
  const failure = result.ok
    ? {
        kind: "junk",
        message: `the reply is not in the form that was asked for: ${truncateText(text ?? "", 200)}`,
      }
    : { kind: result.failure.kind, message: checks.scrub(result.failure.message) };
  await driver.recordEvent("run.call_ended", {
    call,
    session: result.session,
    cost_usd: result.costUsd,
    usage: result.usage,
    reply: text === undefined ? undefined : driver.evidence.put(text),
    failure: value === undefined ? failure : undefined,
  });
  if (value !== undefined) return value;
  if (failure.kind === "stopped") throw Pause.createInterrupted();
  throw new Pause(
    `agent_${failure.kind}`,
    `the ${role} call${task ? ` for ${task.id}` : ""} failed: ${failure.message}`,
  );
}

export const requestText = (driver: Driver, request: CallRequest): Promise<string> =>
  executeCall(driver, request, (text) => text);

const verdictSchema = z.looseObject({ verdict: z.string() });

/** Parses the last verdict in the reply. If it fails `schema`, an earlier, quoted verdict is not used instead. */
export const requestJson = <Value>(
  driver: Driver,
  request: CallRequest,
  schema: z.ZodType<Value>,
): Promise<Value> =>
  executeCall(driver, request, (text) => {
    const lastVerdict = extractJson(text, verdictSchema);
    return lastVerdict ? schema.safeParse(lastVerdict).data : extractJson(text, schema);
  });
