/** The `harbor` entry point. Clients run a hook after every tool call, so a hook loads the bundle only if needed. */
import { parseArgs } from "node:util";
import type { HookOptions } from "../src/core/client-session/index.ts";
import { findVerb } from "./verb.ts";

/** Set by the build from the manifest: for each verb, whether it is a bulk command. */
declare const BULK_BY_VERB: Record<string, boolean>;

/** Well below the timeout that setup configures in the clients. */
const HOOK_DEADLINE_MS = 5000;

const loadProgram = async (cacheName: string, isBulk = false) =>
  (await import("./bundle.ts")).loadBundle(cacheName, isBulk);

async function runCommand(args: string[]): Promise<void> {
  const verb = findVerb(args) ?? "";
  // Everything that is not a verb, completion included, shares one bytecode cache.
  const isKnown = Object.hasOwn(BULK_BY_VERB, verb);
  const { program, saveBytecode } = await (isKnown
    ? loadProgram(verb, BULK_BY_VERB[verb])
    : loadProgram("help"));
  const code = await program.main(args);
  if (code === 0) saveBytecode();
  // Exit once the output is flushed, without waiting for V8's background compilation.
  process.stdout.write("", () => process.stderr.write("", () => process.exit(code)));
}

/** Ignores unknown flags, because a client treats exit code 2 as a request to block. */
function parseHookOptions(args: string[]): HookOptions {
  const text = { type: "string" } as const;
  const { values, positionals } = parseArgs({
    args,
    strict: false,
    options: { client: text, role: text, home: text },
  });
  const getFlag = (name: string): string | undefined =>
    typeof values[name] === "string" ? values[name] : undefined;
  return { event: positionals[0], client: getFlag("client"), role: getFlag("role"), home: getFlag("home") };
}

async function handleHook(args: string[]): Promise<void> {
  const exitProcess = () => process.exit(0);
  process.on("uncaughtException", exitProcess);
  setTimeout(exitProcess, HOOK_DEADLINE_MS);
  const { runHook } = await import("../src/core/client-session/index.ts");
  const output = await runHook(parseHookOptions(args), async (request) => {
    const { program, saveBytecode } = await loadProgram(request.pendingActions.brief ? "hook-brief" : "hook");
    const text = await (await program.loadHooks()).composeHookOutput(request);
    saveBytecode();
    return text;
  });
  if (output) process.stdout.write(output, exitProcess);
  else exitProcess();
}

const args = process.argv.slice(2);
const isHook = args[0] === "hook" && !args.includes("--help") && !args.includes("-h");
void (isHook ? handleHook(args.slice(1)) : runCommand(args));
