import { exportData, importData } from "../../src/memory/import-export/index.ts";
import { formatCount } from "../../src/platform/text/index.ts";
import { createCommand } from "../command.ts";
import { formatRedactionNotice, printDiagnostic } from "../output.ts";

const getUnitName = (format?: string) => (format === "history" || format === "worklog" ? "event" : "note");

export const commands = {
  import: createCommand(importData, {
    text({ data: [stats], meta }) {
      if (!stats) return "";
      const skippedCounts = Object.entries({
        unchanged: stats.unchanged,
        "skipped as forgotten": stats.forgotten,
        superseded: stats.superseded,
      });
      const addedCounts = Object.entries({
        link: stats.linked,
        "schema version": stats.schemas,
        "feature event": stats.feature_events,
      });
      const details = skippedCounts
        .filter(([, count]) => count > 0)
        .map(([label, count]) => `; ${count} ${label}`);
      details.push(
        ...addedCounts.flatMap(([noun, count]) => (count ? `; ${formatCount(count, noun)} added` : [])),
      );
      return [
        `${meta.dry_run ? "Would import" : "Imported"} ${formatCount(stats.imported, getUnitName(stats.format))}${details.join("")}.`,
        ...formatRedactionNotice(meta.redacted),
      ].join("\n");
    },
  }),

  export: createCommand(exportData, {
    async run(input, { call }) {
      const envelope = await call(exportData, input);
      if (envelope.errors.length > 0 || envelope.data[0]?.path) return envelope;
      // The export itself was written to standard output.
      for (const warning of envelope.meta.warnings ?? []) printDiagnostic(`warning: ${warning}`);
      return undefined;
    },
    text: ({ data: [result] }) =>
      `Exported ${formatCount(result?.count ?? 0, getUnitName(result?.format))} to ${result?.path}.`,
  }),
};
