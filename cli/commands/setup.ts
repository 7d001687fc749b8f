import { bootstrapAgent, getAgentCapabilities } from "../../src/admin/agent-bootstrap.ts";
import { setUpClients } from "../../src/admin/setup/index.ts";
import { createCommand } from "../command.ts";

type Capabilities = Awaited<ReturnType<typeof getAgentCapabilities.run>>["data"][number];

const SHORT_NAMES: Record<string, string> = {
  claude: "claude-code",
  gemini: "gemini-cli",
  copilot: "copilot-cli",
};

const formatGuide = ({ version, install_hints, command_templates }: Capabilities) =>
  [
    `Harbor ${version} is the memory that you share with other agents. Prefer its MCP tools; in a shell:`,
    ...Object.entries(command_templates).map(([use, line]) => `  ${use.replace("_", " ").padEnd(19)}${line}`),
    `To set it up, follow ${install_hints.guide}. Add --json for the tools and the error codes.`,
  ].join("\n");

export const commands = {
  setup: createCommand(setUpClients, {
    run: (input, { call }) =>
      call(setUpClients, {
        ...input,
        clients: [input.clients].flat().map((name) => SHORT_NAMES[`${name}`] ?? name),
      }),
    text({ data, meta }) {
      const lines = data
        .toSorted((a, b) => Number(!a.client) - Number(!b.client))
        .flatMap(({ client, outcome, file, changes = [] }) => [
          `${(client ?? "harbor").padEnd(16)}${outcome.padEnd(11)}${file}`,
          ...(meta.dry_run ? changes.map((change) => `${"".padEnd(29)}${change}`) : []),
        ]);
      if (lines.length === 0) return "No client's settings were found.";
      const next = meta.next ? ["", ...meta.next, '"harbor doctor" checks that each can reach Harbor.'] : [];
      return [...lines, ...(meta.dry_run ? ["", "This was a dry run; nothing was written."] : next)].join(
        "\n",
      );
    },
  }),
  "agent bootstrap": createCommand(bootstrapAgent, {
    text({ data: [row] }) {
      const findings = row?.doctor.filter(({ status }) => status !== "ok") ?? [];
      const todo = findings.map(({ message, fix = "" }) => `  ${message}. ${fix}`);
      return row
        ? [formatGuide(row.capabilities), ...(findings.length > 0 ? ["", "To do:", ...todo] : [])].join("\n")
        : "";
    },
  }),
  "agent capabilities": createCommand(getAgentCapabilities, {
    text: ({ data: [row] }) => (row ? formatGuide(row) : ""),
  }),
};
