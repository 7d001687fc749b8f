/**
 * A reference token is `hctx_<job>_<trials>_<checksum>`: a bit mask of the selected trials, and a digest of them
 * and their evidence. Trials are immutable, so nothing is stored and a read-only caller can create a token.
 */
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { OUTCOMES, type Trial } from "../../../schemas/evals.ts";
import { definePagingFields } from "../../../schemas/fields.ts";
import { defineOperation, measureJsonBytes, paginateRows } from "../../core/operation/index.ts";
import { sha256 } from "./digest.ts";
import { jobId, RESULT_PERMISSION } from "./fields.ts";
import { buildJobRow, readJobResults, readTrialEvidence, requireTrial } from "./jobs/index.ts";
import { buildTrialRow } from "./results.ts";

const TOKEN_PATTERN = /^hctx_([a-z0-9]{12})_([0-9a-f]{1,2501})_[0-9a-f]{16}$/;

const getTrialBit = ({ trial }: Trial) => 1n << BigInt(trial - 1);

function createReferenceToken(job: string, trials: Trial[]): string {
  const hexMask = trials.reduce((bits, trial) => bits | getTrialBit(trial), 0n).toString(16);
  const checksum = sha256([job, hexMask, ...trials.map(({ evidence }) => evidence)].join(" "));
  return `${job.replace("job_", "hctx_")}_${hexMask}_${checksum.slice(0, 16)}`;
}

export const createEvalReference = defineOperation({
  description: "Encode a selection of trials as a token to give to an agent.",
  permission: RESULT_PERMISSION,
  input: z.strictObject({
    job: jobId.describe("The job"),
    trials: z
      .array(z.string().regex(/^\d{1,5}$/, "must be a trial's number"))
      .meta({ parted: "words" })
      .default([])
      .describe("Trial numbers (default: all finished trials)"),
    outcome: z.enum(OUTCOMES).optional().describe("Filter by outcome"),
  }),
  library: "evalReference",
  web: "evalReference",
  cli: {
    path: "eval reference",
    section: "Worklog",
    arguments: "<job> [trials...]",
    example: "harbor eval reference job_4k2x9q7w1m3b 2 5",
  },
  async run({ job, trials, outcome }, context) {
    const results = await readJobResults(job, context);
    const requestedTrials = new Set(trials.map((trialNumber) => requireTrial(results, Number(trialNumber))));
    const selectedTrials = results.trials.filter(
      (trial) =>
        (requestedTrials.size === 0 || requestedTrials.has(trial)) &&
        trial.outcome === (outcome ?? trial.outcome),
    );
    if (selectedTrials.length === 0) throw new HarborError("not_found", `${job} has no matching trial`);
    return {
      data: [{ token: createReferenceToken(job, selectedTrials), job, trials: selectedTrials.length }],
    };
  },
});

export const resolveEvalReference = defineOperation({
  description: "Resolve an hctx_ reference to the trials that the user chose.",
  mcp: {
    name: "harbor_eval_resolve",
    group: "eval",
    position: 4,
    effect: "reads",
    unlisted: ["limit", "budget"],
  },
  input: z.strictObject({
    token: z
      .string()
      .trim()
      .regex(TOKEN_PATTERN, "must be a complete reference token, which starts with hctx_")
      .describe("The reference"),
    ...definePagingFields(100),
  }),
  library: "evalResolve",
  cli: {
    path: "eval resolve",
    section: "Worklog",
    arguments: "<token>",
    example: "harbor eval resolve hctx_4k2x9q7w1m3b_12_0c8e6a2f1b5d4e77",
  },
  async run(input, context) {
    const [, job, bits] = TOKEN_PATTERN.exec(input.token) ?? [];
    const results = await readJobResults(`job_${job}`, context);
    const mask = BigInt(`0x${bits}`);
    const selectedTrials = results.trials.filter((trial) => mask & getTrialBit(trial));
    if (createReferenceToken(results.job.id, selectedTrials) !== input.token)
      throw new HarborError("conflict", "This reference does not match the job's trials", "Copy it again.");
    const trials = selectedTrials.map((trial) => ({
      ...buildTrialRow(trial),
      evidence_changed: !readTrialEvidence(context.home, trial),
    }));
    const changedCount = trials.filter(({ evidence_changed }) => evidence_changed).length;
    if (changedCount > 0)
      context.warnings.add(`The evidence of ${changedCount} of these trials was changed or deleted.`);
    const summary = {
      job: buildJobRow(results, context),
      chosen: trials.length,
      evidence_changed: changedCount > 0,
    };
    const { data, meta } = paginateRows(trials.slice(input.offset), {
      ...input,
      budget: input.budget - measureJsonBytes(summary) / 4,
    });
    return { data: [{ ...summary, trials: data }], meta };
  },
});
