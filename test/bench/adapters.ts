/** Adapters that execute benchmark scenarios through each of Harbor's five interfaces. */
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { z } from "zod";
import { createFirstRowSchema, type HarborHome, Rows } from "./harbor-home.ts";
import { SESSION } from "./mixed-history.ts";
import type { Input, Scenario } from "./scenarios.ts";
import type { BenchmarkContext } from "./section.ts";

export interface Adapter extends AsyncDisposable {
  /** Returns a function that executes `scenario` and fails on any error, or undefined if it is unsupported. */
  bindScenario(scenario: Scenario): ((input: Input) => unknown) | undefined;
}

const TOOLS = ["--tools", "memory,query,curate,worklog,farm,skills,conversation,eval"];
const FLAGS: Record<string, string> = { summary_fields: "fields", run_id: "run" };
const Address = createFirstRowSchema(z.object({ url: z.string() }));

function formatFlag(key: string, value: unknown): string {
  const flag = `--${FLAGS[key] ?? key.replaceAll("_", "-")}`;
  return value === true ? flag : `${flag}=${value}`;
}

function buildArguments(command: string, input: Input): string[] {
  const words = command.split(" ");
  const flags = Object.entries(input)
    .filter(([key]) => !words.includes(`:${key}`))
    .map(([key, value]) => formatFlag(key, value));
  const positionals = words.flatMap((word) => (word.startsWith(":") ? (input[word.slice(1)] ?? []) : word));
  return [...positionals, ...flags];
}

function bindToolCall({ tool }: Scenario, callTool: (name: string, input: Input) => unknown) {
  const [name, action] = tool?.split(" ") ?? [];
  return name ? (input: Input) => callTool(name, { ...input, ...(action && { action }) }) : undefined;
}

const readRows = async (reply: Promise<Response>) => Rows.parse(await (await reply).json());

export const ADAPTERS: Record<string, (home: HarborHome, context: BenchmarkContext) => Promise<Adapter>> = {
  async Command(home) {
    return {
      bindScenario: ({ command }) =>
        command && ((input) => home.runCommand(buildArguments(command, input), Rows)),
      async [Symbol.asyncDispose]() {},
    };
  },

  async MCP(home) {
    const server = await home.startMcpServer(["mcp", ...TOOLS]);
    return {
      bindScenario: (scenario) => bindToolCall(scenario, (name, input) => server.callTool(name, input, Rows)),
      [Symbol.asyncDispose]: () => server.close(),
    };
  },

  async Gateway(home) {
    const { key } = home.runCommand(
      ["keys", "create", "--name", `bench-${Date.now()}`],
      createFirstRowSchema(z.object({ key: z.string() })),
    ).value;
    const gateway = await home.startService([
      "gateway",
      "--addr",
      "127.0.0.1:0",
      "--rate",
      "10000000",
      ...TOOLS,
    ]);
    const { url } = Address.parse(gateway.readyMessage);
    const headers = { "x-api-key": key, "content-type": "application/json" };
    return {
      bindScenario: (scenario) =>
        bindToolCall(scenario, (name, input) =>
          readRows(
            fetch(new URL(`/v1/${name}`, url), { method: "POST", headers, body: JSON.stringify(input) }),
          ),
        ),
      [Symbol.asyncDispose]: async () => gateway[Symbol.dispose](),
    };
  },

  async Library(home, { harborScript }) {
    const { openHarbor } = await import(pathToFileURL(join(dirname(harborScript), "index.js")).href);
    const harbor = await openHarbor({
      home: home.directory,
      cwd: home.cwd,
      tenant: "local",
      user: "local",
      session: SESSION,
    });
    return {
      bindScenario: ({ method }) => method && (async (input) => Rows.parse(await harbor[method](input))),
      [Symbol.asyncDispose]: () => harbor.close(),
    };
  },

  async Web(home) {
    const server = await home.startService(["ui", "--addr", "0"]);
    const url = new URL(Address.parse(server.readyMessage).url);
    return {
      bindScenario: ({ endpoint }) =>
        endpoint &&
        ((input) =>
          readRows(fetch(new URL(`/api/${endpoint}${url.search}&${new URLSearchParams(input)}`, url)))),
      [Symbol.asyncDispose]: async () => server[Symbol.dispose](),
    };
  },
};
