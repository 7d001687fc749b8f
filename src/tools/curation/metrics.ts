import * as z from "zod";
import type { CallRecord } from "../../../schemas/curation.ts";
import { name, time } from "../../../schemas/fields.ts";
import { defineOperation, RECALL_PERMISSION } from "../../core/operation/index.ts";
import { formatIsoTime, parseTime } from "../../platform/text/index.ts";
import { CallJournal } from "../../storage/results/index.ts";
import { formatSchemaName } from "./schema-names.ts";

const MAX_TOOLS = 50;

const roundRatio = (value: number) => Number(value.toFixed(4));

class CallMetrics {
  calls = 0;
  cached = 0;
  schema = 0;
  drift = 0;
  #compressedCount = 0;
  #ratioSum = 0;
  #savedBytes = 0;

  add({ how, cached, raw_bytes, sent_bytes }: CallRecord): void {
    this.calls++;
    this.cached += Number(cached === true);
    this.schema += Number(how === "schema");
    this.drift += Number(how === "drift");
    if (sent_bytes >= raw_bytes) return;
    this.#compressedCount++;
    this.#ratioSum += sent_bytes / raw_bytes;
    this.#savedBytes += raw_bytes - sent_bytes;
  }

  /** The ratio is the mean over the calls whose results were compressed. */
  computeSavings() {
    return {
      avg_compression_ratio:
        this.#compressedCount > 0 ? roundRatio(this.#ratioSum / this.#compressedCount) : 1,
      approx_tokens_saved_total: Math.floor(this.#savedBytes / 4),
    };
  }
}

function getOrCreateMetrics(metricsByKey: Map<string, CallMetrics>, key: string): CallMetrics {
  const callMetrics = metricsByKey.get(key) ?? new CallMetrics();
  metricsByKey.set(key, callMetrics);
  return callMetrics;
}

export const getCurationMetrics = defineOperation({
  description: "Report the tokens that curation saved, in total, by tool and by day.",
  input: z.strictObject({
    since: time.default("24h").describe("Start time"),
    tool: name.optional().describe("Only this tool, or this source"),
  }),
  permission: RECALL_PERMISSION,
  library: "metrics",
  web: "metrics",
  cli: {
    path: "metrics report",
    section: "Tools",
    verbDescription: "Report what curation saved.",
    example: "harbor metrics report --since 7d",
  },
  async run(input, context) {
    const now = Date.now();
    const since = await parseTime(input.since, "since", now);
    const [totals, byTool, byDay] = [
      new CallMetrics(),
      new Map<string, CallMetrics>(),
      new Map<string, CallMetrics>(),
    ];
    for (const call of context.getService(CallJournal).iterateRecords(since)) {
      if (input.tool && ![call.tool, call.source, formatSchemaName(call)].includes(input.tool)) continue;
      if (context.role.getCallDenialReason(call.source, call.tool)) continue;
      const day = formatIsoTime(call.at).slice(0, 10);
      for (const callMetrics of [
        totals,
        getOrCreateMetrics(byTool, formatSchemaName(call)),
        getOrCreateMetrics(byDay, day),
      ])
        callMetrics.add(call);
    }
    const computeRate = (count: number) => roundRatio(count / Math.max(1, totals.calls));
    const tools = [...byTool]
      .sort(([a, left], [b, right]) => right.calls - left.calls || (a < b ? -1 : 1))
      .map(([tool_name, callMetrics]) => ({
        tool_name,
        calls: callMetrics.calls,
        memory_hits: callMetrics.cached,
        schema_applied_calls: callMetrics.schema,
        drift_detected_calls: callMetrics.drift,
        ...callMetrics.computeSavings(),
      }));
    const report = {
      window_start: formatIsoTime(since),
      window_end: formatIsoTime(now),
      total_calls: totals.calls,
      memory_hit_rate: computeRate(totals.cached),
      schema_applied_rate: computeRate(totals.schema),
      drift_rate: computeRate(totals.drift),
      ...totals.computeSavings(),
      tools: tools.slice(0, MAX_TOOLS),
      days: [...byDay].map(([day, callMetrics]) => ({
        day,
        calls: callMetrics.calls,
        ...callMetrics.computeSavings(),
      })),
    };
    const hint = `Only the ${MAX_TOOLS} most used of ${tools.length} tools are listed; set tool to select another.`;
    return { data: [report], meta: tools.length > MAX_TOOLS ? { hint } : {} };
  },
});
