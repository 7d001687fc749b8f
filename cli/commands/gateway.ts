import { once } from "node:events";
import * as z from "zod";
import { HarborError } from "../../schemas/envelope.ts";
import { createKey, listKeys, revokeKey } from "../../src/admin/api-keys.ts";
import { loadGateway } from "../../src/app/gateway/index.ts";
import { readEnvironmentCaller } from "../../src/app/runtime.ts";
import { parseInput } from "../../src/core/operation/index.ts";
import { serveHttp } from "../address.ts";
import { type Command, createCommand, defineCommand } from "../command.ts";
import { createInterruptSignal } from "../interrupt.ts";
import { listAllowedHosts, serverInput } from "../server-flags.ts";
import { formatTable } from "../table.ts";

const gatewayInput = serverInput.extend({
  addr: z.string().default("127.0.0.1:4739").describe("Listen address"),
  rate: z.int().min(1).default(600).describe("Maximum calls per minute for each key"),
});

const gatewayCommand: Command<{ url: string }> = {
  operation: {
    description: "Serve the agent tools over HTTP, as MCP and JSON routes that require an API key.",
    input: gatewayInput,
  },
  example: "harbor gateway --addr 127.0.0.1:4739",
  async run(flags, { runtime, caller, call, printEnvelope }) {
    const input = parseInput(gatewayInput, flags);
    if (caller.role)
      throw new HarborError(
        "forbidden",
        "The gateway takes each call's role from its API key, so it cannot run with --role or HARBOR_ROLE",
      );
    const stop = once(createInterruptSignal(), "abort");
    const settings = {
      ratePerMinute: input.rate,
      groups: input.tools,
      allowedHosts: listAllowedHosts(input, caller),
    };
    const app = await (await loadGateway()).createApp(runtime, settings);
    const server = await serveHttp(input.addr, app.fetch);
    const warnings =
      (await call(listKeys, {})).data.length > 0
        ? []
        : ['No API key exists. Create one with "harbor keys create --name <name>".'];
    runtime.startSyncWatcher();
    await printEnvelope({
      data: [{ url: server.origin }],
      meta: { warnings },
      errors: [],
    });
    await stop;
    await server.close(() => runtime.waitUntilIdle().then(app.close));
    return undefined;
  },
  text: ({ data: [row] }) =>
    `The gateway is at ${row?.url}, with MCP at /mcp and its routes in /openapi.json.`,
};

export const commands = {
  gateway: defineCommand(gatewayCommand),
  "keys create": createCommand(createKey, {
    omittedInputs: ["role"],
    // Here --role is the key's role. HARBOR_ROLE remains the caller's role, which is denied this operation.
    run: (input, { runtime, caller }) =>
      runtime.call(
        createKey,
        { ...input, role: caller.role },
        { ...caller, role: readEnvironmentCaller().role },
      ),
    text: ({ data: [row] }) =>
      `Created ${row?.id} for ${row?.name}, ${row?.role ? `with the role ${row.role}` : "with no role, so it may use every tool"}. The key is shown only once:\n\n${row?.key}`,
  }),
  "keys list": createCommand(listKeys, {
    text: ({ data }) => (data.length > 0 ? formatTable(data) : "There are no keys."),
  }),
  "keys revoke": createCommand(revokeKey, {
    text: ({ data }) => `Revoked ${data.map(({ id }) => id).join(", ")}.`,
  }),
};
