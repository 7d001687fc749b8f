/** Returns the events that only running agents or relay peers produce. `evidence` is the digest of a stored text. */
export function createScriptedEvents(evidence) {
  const run = "run_frozen";
  const task = { run, task: "T-1" };
  const agreement = {
    risk: "normal",
    out_of_scope: [],
    constraints: ["No new dependency"],
    allowed_paths: ["src/**"],
    questions: { "Q-1": "How many tries?" },
    answers: {},
    acceptance_checks: {},
    reproduction_commands: [],
  };
  const spec = { id: "T-1", title: "Retry", priority: "core", dependencies: [], criteria: ["It retries"] };
  const createAttemptEvents = (commit, verdict) => [
    ["run.task_checkpointed", { ...task, commit, base: "c0", undone: [], had_conflict: false }],
    ["run.task_judged", { ...task, verdict, evidence, signature: commit, is_reviewed: false }],
  ];
  const usage = { input_tokens: 900, cached_input_tokens: 100, output_tokens: 50 };
  const job = "job_000000000001";
  const identity = { id: "shop", version: "1", digest: evidence };
  const counts = {
    source: "codex",
    model_family: "gpt",
    minutes: 2,
    input_tokens: 3,
    output_tokens: 1,
    tools: 2,
  };
  const session = { id: `crop_${"7".repeat(24)}`, ...counts };
  return [
    [
      "run.started",
      {
        run,
        repo: "/srv/shop",
        project: "shop",
        base: "c0",
        branch: "run",
        task_branch_prefix: "run-",
        backlog_file: "BACKLOG.md",
        provider: "codex",
        is_unchecked: false,
        is_trial: false,
        tasks: [{ ...spec, description: "Retry failed payments.", is_complete: false, agreement }],
      },
    ],
    ["run.claimed", { run, model: "model-a", call_limit: 20 }],
    ["run.baseline_checked", { run, status: "PASS", settings: "s", evidence }],
    ["run.task_answered", { ...task, question: "Q-1", answer: "Three" }],
    ["run.call_reserved", { ...task, call: 1, role: "planner", reserved_usd: 1, prompt: evidence }],
    ["run.session_opened", { run, call: 1, session: "s-1" }],
    ["run.call_ended", { run, call: 1, session: "s-1", cost_usd: 0.25, usage, reply: evidence }],
    ["run.task_planned", { ...task, plan: evidence }],
    [
      "run.task_plan_reviewed",
      { ...task, verdict: "APPROVED", commit: "c0", feedback: evidence, questions: [] },
    ],
    ["run.task_begun", { ...task, base: "c0" }],
    ...createAttemptEvents("c1", "FAIL"),
    ["run.task_blocked", { ...task, kind: "attempts", reason: "It keeps failing" }],
    ["run.stop_requested", { run }],
    ["run.paused", { run, kind: "stopped", reason: "The user stopped it" }],
    ["run.task_retried", task],
    ["run.claimed", { run, model: "model-b", call_limit: 20 }],
    ["run.task_returned", { ...task, diagnosis: evidence }],
    ...createAttemptEvents("c2", "PASS"),
    ["run.task_outdated", { ...task, incoming: "c3" }],
    ...createAttemptEvents("c4", "PASS"),
    ["run.task_merged", { ...task, commit: "c5" }],
    ["run.code_reviewed", { run, commit: "c5", verdict: "PASS", evidence }],
    ["run.completed", { run }],
    ["run.task_rated", { ...task, outcome: "accepted", minutes: 5, note: "Clean" }],
    [
      "eval.started",
      { id: job, kind: "tasks", tasks: ["retry"], repeats: 1, dataset: identity, candidate: identity },
    ],
    [
      "eval.trial_ended",
      {
        id: job,
        trial: 1,
        task: "retry",
        repeat: 1,
        outcome: "scored",
        metrics: { reward: 1 },
        seconds: 9,
        evidence,
      },
    ],
    ["eval.ended", { id: job, status: "completed" }],
    ["gateway.called", { operation: "harbor_recall", outcome: "ok", count: 2 }],
    ["crop.planted", { id: "plant_1", plot: 3, crop: "carrot" }],
    ["crop.clipped", { id: "plant_1", clippings: 1 }],
    ["farm.connected", { code: "FRIEND" }],
    ["crop.foraged", { id: "plant_9", code: "FRIEND" }],
    ["farm.shared", { is_open: false }],
    ["session.grew", session],
    ["session.revealed", session],
  ];
}
