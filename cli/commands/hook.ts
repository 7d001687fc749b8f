import * as z from "zod";
import { composeHookOutput } from "../../src/app/hooks/index.ts";
import { HOOK_EVENTS, HOOKED_CLIENTS, runHook } from "../../src/core/client-session/index.ts";
import { parseInput } from "../../src/core/operation/index.ts";
import type { Command } from "../command.ts";

const hookInput = z.strictObject({
  event: z.enum(HOOK_EVENTS).optional().describe("The hook event, if the payload does not name it"),
  client: z.enum(HOOKED_CLIENTS).optional().describe("The calling client; Claude Code by default"),
  home: z.string().optional().describe("The home directory, if not $HARBOR_HOME"),
});

/** `cli/launch.ts` bypasses this command if the first argument is "hook", as in every registered hook. */
const hook: Command = {
  operation: { description: "Handle a client's hook, with its payload on standard input.", input: hookInput },
  arguments: "[event]",
  example: "harbor hook start --client codex < payload.json",
  async run(flags, { caller: { role } }) {
    process.stdout.write(await runHook({ ...parseInput(hookInput, flags), role }, composeHookOutput));
    return undefined;
  },
  text: () => "",
};

export const commands = { hook };
