import { once } from "node:events";
import * as z from "zod";
import { parseInput } from "../../src/core/operation/index.ts";
import { formatCount, formatDuration } from "../../src/platform/text/index.ts";
import { estimateCycleTime, getWorklogReport } from "../../src/workflows/worklog/index.ts";
import { listenOnAddress } from "../address.ts";
import { type Command, createCommand, defineCommand } from "../command.ts";
import { createInterruptSignal } from "../interrupt.ts";
import { formatTable } from "../table.ts";

const formatOptionalDuration = (seconds: number | undefined) => (seconds ? formatDuration(seconds) : "");

const webInput = z.strictObject({ addr: z.string().default("127.0.0.1:4737").describe("Listen address") });
const PLAINTEXT_WARNING = "Other machines can connect, and the token and your notes are sent unencrypted.";

/** Creates a command that serves the web app until it is interrupted. The printed URL opens `page`. */
function createWebCommand(page: string, description: string, example: string): Command {
  const webCommand: Command<{ url: string }> = {
    operation: { description, input: webInput },
    example,
    async run(input, { runtime, caller, printEnvelope }) {
      const { addr } = parseInput(webInput, input);
      const stop = once(createInterruptSignal(), "abort");
      const { startWebApp } = await import("../../src/app/web-server/index.ts");
      const app = await listenOnAddress(addr, (host, port) => startWebApp(runtime, caller, host, port));
      const meta = app.isLocal ? {} : { warnings: [PLAINTEXT_WARNING] };
      await printEnvelope({ data: [{ url: `${app.url}#/${page}` }], meta, errors: [] });
      await stop;
      await app.close();
      return undefined;
    },
    text: ({ data: [row] }) => `Open this in a browser. Ctrl-C stops it.\n\n${row?.url}`,
  };
  return defineCommand(webCommand);
}

export const commands = {
  "worklog report": createCommand(getWorklogReport, {
    async text({ data: [summary] }) {
      if (!summary?.by_model.length) return "No feature was worked on in that time.";
      const { budget, rework } = summary;
      const features = summary.features.map(({ feature, ...row }) => ({
        feature: feature.id,
        status: feature.status,
        cycle: formatDuration(row.cycle_seconds),
        budget: formatOptionalDuration(feature.budget_seconds),
        blocked: formatOptionalDuration(row.blocked_seconds),
        rework: formatOptionalDuration(row.rework_seconds),
        sessions: row.session_count,
        "scope+": row.scope_added,
        title: feature.title,
      }));
      const models = summary.by_model.map(
        ({ model, p50_cycle_seconds, p80_cycle_seconds, reopen_count, ...counts }) => ({
          model: model ?? "(unknown)",
          ...counts,
          p50: formatOptionalDuration(p50_cycle_seconds),
          p80: formatOptionalDuration(p80_cycle_seconds),
          reopened: reopen_count,
        }),
      );
      return [
        features.length > 0 ? await formatTable(features, undefined, 60) : "No feature is on this page.",
        [
          `${summary.active_count} active, ${summary.blocked_count} blocked, ${summary.verified_count} verified, ${summary.shipped_count} shipped, ${summary.cancelled_count} cancelled.`,
          `Budget: ${budget.over_budget} of ${budget.features} over; ${formatDuration(budget.spent_seconds)} spent of ${formatDuration(budget.budget_seconds)}.`,
          `Rework: ${formatCount(rework.features, "feature")} reopened, for ${formatDuration(rework.seconds)}.`,
        ].join("\n"),
        await formatTable(models),
      ].join("\n\n");
    },
  }),
  "worklog estimate": createCommand(estimateCycleTime, {
    text: ({ data: [row] }) =>
      row?.samples
        ? `P50 ${formatDuration(row.p50_cycle_seconds)}, P80 ${formatDuration(row.p80_cycle_seconds)}, from ${formatCount(row.samples, "shipped feature")}.`
        : "No feature of this kind has shipped.",
  }),
  "worklog serve": createWebCommand(
    "features",
    "Show the feature calendar in a browser.",
    "harbor worklog serve",
  ),
  ui: createWebCommand(
    "memory",
    "Browse memory, features and history in a browser.",
    "harbor ui --addr 127.0.0.1:8080",
  ),
};
