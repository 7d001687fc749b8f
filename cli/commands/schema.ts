import { formatCount } from "../../src/platform/text/index.ts";
import {
  getCurationMetrics,
  getSchemaHistory,
  learnSchema,
  listSchemas,
  rollBackSchema,
  showSchema,
} from "../../src/tools/curation/index.ts";
import { createCommand } from "../command.ts";
import { formatTable } from "../table.ts";

const formatSchemas = ({ data }: { data: { summary_fields: string[] }[] }) =>
  data.length > 0
    ? formatTable(data.map((row) => ({ ...row, summary_fields: row.summary_fields.join(",") })))
    : "No learned schemas.";

const formatPercent = (ratio: number) => `${Math.round(ratio * 100)}%`;
export const commands = {
  "schema list": createCommand(listSchemas, {
    text: formatSchemas,
  }),
  "schema show": createCommand(showSchema, { text: formatSchemas }),
  "schema learn": createCommand(learnSchema, { text: formatSchemas }),
  "schema history": createCommand(getSchemaHistory, { text: formatSchemas }),
  "schema rollback": createCommand(rollBackSchema, { text: formatSchemas }),

  "metrics report": createCommand(getCurationMetrics, {
    text: async ({ data: [report] }) =>
      report?.total_calls
        ? `${formatCount(report.total_calls, "call")}, about ${formatCount(report.approx_tokens_saved_total, "token")} saved. ` +
          `Schema applied ${formatPercent(report.schema_applied_rate)}, drift ${formatPercent(report.drift_rate)}, from cache ${formatPercent(report.memory_hit_rate)}.\n\n` +
          (await formatTable(
            report.tools.slice(0, 10).map((tool) => ({
              tool: tool.tool_name,
              calls: tool.calls,
              size: formatPercent(tool.avg_compression_ratio),
              tokens_saved: tool.approx_tokens_saved_total,
            })),
          ))
        : "No calls in that time.",
  }),
};
