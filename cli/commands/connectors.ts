import { exportTools } from "../../src/app/mcp/index.ts";
import {
  buildConnector,
  getRawResource,
  getResource,
  installConnector,
  listConnectors,
  scaffoldConnector,
  uninstallConnector,
} from "../../src/tools/connectors/index.ts";
import { createCommand } from "../command.ts";
import { formatToolResult, stringifyForTerminal } from "../result-text.ts";
import { formatTable } from "../table.ts";

export const commands = {
  list: createCommand(listConnectors, {
    text: ({ data }) => formatTable(data, ["name", "installed", "resources"]),
  }),
  install: createCommand(installConnector, {
    text: ({ data: [row] }) =>
      `Installed ${row?.name}${row?.sha256 ? `, pinned to ${row.sha256}` : ""}. Its tools are ${row?.tools.join(", ")}.`,
  }),
  uninstall: createCommand(uninstallConnector, {
    text: ({ data: [row] }) => `Uninstalled ${row?.name}.`,
  }),
  get: createCommand(getResource, {
    text: formatToolResult,
  }),
  raw: createCommand(getRawResource, {
    text: ({ data: [answer] }) => stringifyForTerminal(answer),
  }),
  scaffold: createCommand(scaffoldConnector, {
    text: ({ data: [row] }) =>
      `Created ${row?.path}. Edit src/index.ts there, then run:\n\nharbor build ${row?.name} --install\nharbor get ${row?.name}.items`,
  }),
  build: createCommand(buildConnector, {
    text: ({ data: [row] }) =>
      `Built ${row?.path}; ${row?.passed} of ${row?.cases} contract cases passed.${row?.installed ? " It is installed." : ""}`,
  }),
  "tools export": createCommand(exportTools, {
    text: ({ data }) => JSON.stringify(data, null, 2),
  }),
};
