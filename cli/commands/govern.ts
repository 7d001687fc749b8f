import { checkPolicy, explainRole } from "../../src/admin/roles/index.ts";
import { formatCount } from "../../src/platform/text/index.ts";
import { createCommand } from "../command.ts";
import { formatTable } from "../table.ts";

export const commands = {
  "govern check": createCommand(checkPolicy, {
    text: async ({ data, meta }) =>
      `${meta.file} is valid, with ${formatCount(data.length, "role")}.\n\n` +
      (await formatTable(
        data.map(({ tools, connectors, hidden_fields, ...row }) => ({
          ...row,
          connectors: connectors.join(" "),
          hidden_fields: hidden_fields.join(" "),
        })),
      )),
  }),
  "govern explain": createCommand(explainRole, {
    text: ({ data }) =>
      data
        .map(
          ({ subject, allowed, reason = "" }) =>
            `${allowed ? "allow" : "deny "}  ${subject}${reason && `. ${reason}`}`,
        )
        .join("\n"),
  }),
};
