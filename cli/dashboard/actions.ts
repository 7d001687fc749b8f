/** The dashboard's actions. Each returns a dialog, and a model is called only after the user confirms. */
import type * as z from "zod";
import { HarborError } from "../../schemas/envelope.ts";
import type { Runtime } from "../../src/app/runtime.ts";
import type { Caller, Operation } from "../../src/core/operation/index.ts";
import * as runs from "../../src/workflows/runs/index.ts";
import { formatEvidence, formatFindings, formatReview, formatSuggestions, GUIDE } from "../run-text.ts";

export interface Dialog {
  title: string;
  text: string;
  /** Resolves with the id of the run to show. */
  confirm?(): Promise<string | undefined>;
}

export const KEYS = "Tab pane · arrows select · e evidence · p checks · r refresh · F1 help · q quit";

export const HELP: Dialog = {
  title: "Help",
  text: `${KEYS.replaceAll(" · ", "\n")}\nEnter press a button\nEsc close a dialog\n\n${GUIDE}`,
};

export function createActions(runtime: Runtime, caller: Caller, repo: string | undefined) {
  async function callOperation<InputSchema extends z.ZodObject, Row, Meta extends object>(
    operation: Operation<InputSchema, Row, Meta>,
    input = {},
  ) {
    const {
      data,
      errors: [problem],
    } = await runtime.call(operation, { repo, ...input }, caller);
    if (problem) throw new HarborError(problem.code, problem.message, problem.hint);
    return data;
  }

  async function createLaunchDialog(
    title: string,
    operation: typeof runs.startRun | typeof runs.resumeRun,
    input: object,
  ): Promise<Dialog> {
    const {
      data: [checkResult],
      errors: [problem],
    } = await runtime.call(runs.checkRunReadiness, { repo }, caller);
    if (!checkResult?.agent || (problem && operation === runs.startRun)) throw new Error(problem?.message);
    const { provider, model, call_limit } = checkResult.agent;
    return {
      title,
      text: `Provider    ${provider}\nModel       ${model ?? "the provider's default"}\nCall limit  ${call_limit}\n\nThis calls a model, and continues after the dashboard closes.`,
      confirm: async () =>
        (await callOperation<z.ZodObject, runs.RunStatus, object>(operation, { ...input, detach: true }))[0]
          ?.id,
    };
  }

  const buttons: Record<string, (run_id: string | undefined) => Promise<Dialog>> = {
    "Set up": async () => ({
      title: "Set up",
      text: (await callOperation(runs.initializeRunFiles))
        .map(({ file, created }) => `${created ? "Wrote" : "Kept"} ${file}`)
        .join("\n"),
    }),
    async Validate() {
      const {
        data: [checkResult],
        errors: [problem],
      } = await runtime.call(runs.checkRunReadiness, { repo }, caller);
      return {
        title: checkResult?.ready ? "Ready" : "Not ready",
        text: checkResult ? formatFindings(checkResult.checks) : (problem?.message ?? ""),
      };
    },
    "New run": () => createLaunchDialog("Start a new run?", runs.startRun, {}),
    Resume: (run_id) =>
      createLaunchDialog(`Resume ${run_id ?? "the newest run"}?`, runs.resumeRun, { run_id }),
    async Stop(run_id) {
      const [run] = await callOperation(runs.stopRun, { run_id });
      return {
        title: "Stop",
        text:
          run?.status === "running"
            ? "The run will pause when its active calls have finished."
            : "It was not running.",
      };
    },
    Review: async (run_id) => ({
      title: "Review",
      text: (await callOperation(runs.getRunEvidence, { run_id })).map(formatReview).join(""),
    }),
  };

  return {
    buttons,
    async load(requestedId: string | undefined) {
      const runRows = await callOperation(runs.listRuns);
      const run_id = requestedId ?? runRows[0]?.id;
      const [run] = run_id ? await callOperation(runs.getRunStatus, { run_id }) : [];
      return { ids: runRows.map(({ id }) => id), run };
    },
    showEvidence: async (run_id: string, task: string): Promise<Dialog> => ({
      title: "Evidence",
      text: (await callOperation(runs.getRunEvidence, { run_id, task }))
        .flatMap(({ tasks }) => tasks.map(formatEvidence))
        .join(""),
    }),
    showSuggestions: async (): Promise<Dialog> => ({
      title: "Checks",
      text: (await callOperation(runs.runPreflight)).map(formatSuggestions).join(""),
    }),
  };
}

export type Actions = ReturnType<typeof createActions>;
export type Snapshot = Awaited<ReturnType<Actions["load"]>>;
