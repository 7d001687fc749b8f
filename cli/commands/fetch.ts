import { parseInput } from "../../src/core/operation/index.ts";
import { readText } from "../../src/platform/text/index.ts";
import { runSync } from "../../src/sync/engine/index.ts";
import { fetchUrl } from "../../src/tools/fetch/index.ts";
import {
  deleteCredential,
  listCredentials,
  MAX_SECRET_LENGTH,
  showCredential,
  storeCredential,
} from "../../src/tools/vault/index.ts";
import { createCommand } from "../command.ts";
import { formatToolResult } from "../result-text.ts";
import { formatTable } from "../table.ts";

async function readSecret(name: unknown): Promise<string> {
  if (!process.stdin.isTTY) return readText(process.stdin, "secret", 64 * MAX_SECRET_LENGTH);
  const { default: password } = await import("@inquirer/password");
  return password({ message: `Secret for ${name}:` }, { output: process.stderr }).catch(() =>
    process.exit(130),
  );
}

const formatCredentials = ({ data }: { data: { hosts: string[] }[] }) =>
  data.length > 0
    ? formatTable(data.map((row) => ({ ...row, hosts: row.hosts.join(" ") })))
    : "No credentials are stored.";

export const commands = {
  fetch: createCommand(fetchUrl, {
    text: formatToolResult,
  }),

  auth: createCommand(storeCredential, {
    omittedInputs: ["secret"],
    async run(input, { call }) {
      if (!input.name) return call(listCredentials, {});
      // Validate the other inputs before prompting for the secret.
      parseInput(storeCredential.input.omit({ secret: true }), input);
      return call(storeCredential, { ...input, secret: await readSecret(input.name) });
    },
    text: formatCredentials,
  }),
  "auth list": createCommand(listCredentials, { text: formatCredentials }),
  "auth status": createCommand(showCredential, {
    text: formatCredentials,
  }),
  "auth sync": createCommand(
    { ...showCredential, description: "Sync now, and check the credentials that this device then has." },
    {
      arguments: "[name]",
      example: "harbor auth sync github",
      async run(input, { call }) {
        const { errors } = await call(runSync, {});
        if (errors.length > 0) return { data: [], meta: {}, errors };
        const reply = await call(showCredential, input);
        const hint =
          'A credential arrives only from a device that has run "harbor cloud include credentials".';
        return reply.data.length > 0 ? reply : { ...reply, meta: { ...reply.meta, warnings: [hint] } };
      },
      text: formatCredentials,
    },
  ),
  "auth delete": createCommand(deleteCredential, {
    text: ({ data: [row] }) => `Erased ${row?.name}.`,
  }),
};
