import { getStatus, runDoctor } from "../../src/admin/health/index.ts";
import { formatCount } from "../../src/platform/text/index.ts";
import { createCommand } from "../command.ts";
import { formatSize } from "../output.ts";
import { formatSyncStatus } from "../sync-line.ts";

export const commands = {
  status: createCommand(getStatus, {
    text({ data: [state] }) {
      if (!state) return "";
      const anomalies = [
        state.unknown_events > 0 && `${state.unknown_events} from a later version`,
        state.future_events > 0 && `${state.future_events} with a future timestamp`,
      ];
      return [
        `Home     ${state.home} (format ${state.format}, device ${state.device ?? "not initialized"})`,
        `Project  ${state.project ?? "none"}`,
        `Notes    ${state.notes} current, ${state.superseded} superseded, ${state.forgotten} forgotten`,
        `Log      ${[formatCount(state.events, "event"), ...anomalies.filter(Boolean)].join(", ")}; ${formatSize(state.log_bytes)} in ${formatCount(state.log_files, "file")}`,
        `Views    ${formatSize(state.view_bytes)}`,
        `Sync     ${formatSyncStatus(state.sync)}`,
        `Health   ${state.healthy ? "OK" : formatCount(state.damaged_files, "damaged file")}`,
        ...state.damaged.map(({ file, problem }) => `  ${file} ${problem}`),
      ].join("\n");
    },
  }),
  doctor: createCommand(runDoctor, {
    text: ({ data }) =>
      data
        .map(
          ({ status, check, message, fix }) =>
            `${status.padEnd(8)}${check.padEnd(12)}${message}${fix ? `\n${"fix".padStart(11)}         ${fix}` : ""}`,
        )
        .join("\n"),
  }),
};
