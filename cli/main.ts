import { CommanderError } from "commander";
import type { Envelope, Problem } from "../schemas/envelope.ts";
import { mergeConversation, Runtime, readEnvironmentCaller, resolveHome } from "../src/app/runtime.ts";
import { SessionResolver } from "../src/core/client-session/index.ts";
import { toProblem } from "../src/core/operation/index.ts";
import { parseDuration } from "../src/platform/text/index.ts";
import type { Input } from "./command.ts";
import { createUsageProblem } from "./flag-names.ts";
import { createProgressReporter, printEnvelope } from "./output.ts";
import { type Invocation, parseArguments } from "./program.ts";

const EXIT_CODES = { done: 0, failed: 1, badUsage: 2 };

function getExitCode({ errors: [problem] }: Envelope): number {
  if (!problem) return EXIT_CODES.done;
  return problem.code === "invalid_input" ? EXIT_CODES.badUsage : EXIT_CODES.failed;
}

const createErrorEnvelope = (problem: Problem): Envelope => ({ data: [], meta: {}, errors: [problem] });

/** Converts a `timeout` such as "2m" to the seconds that operations expect. */
async function normalizeTimeout(input: Input): Promise<Input> {
  const { timeout } = input;
  if (typeof timeout !== "string" || !/[a-z]/i.test(timeout)) return input;
  return { ...input, timeout: Math.ceil((await parseDuration(timeout, "timeout")) / 1000) };
}

async function runInvocation(invocation: Invocation): Promise<number> {
  const { command, input, format, role } = invocation;
  const runtime = new Runtime();
  const caller = {
    ...readEnvironmentCaller(),
    ...(role !== undefined && { role }),
    isInteractive: true,
    workingDirectory: process.cwd(),
    onProgress: createProgressReporter(),
    streams: {
      input: { [Symbol.asyncIterator]: () => process.stdin[Symbol.asyncIterator]() },
      output: process.stdout,
    },
  };
  const sessionResolver = new SessionResolver(runtime.resources.log.home);
  try {
    const envelope = await command.run(await normalizeTimeout(input), {
      runtime,
      caller,
      format,
      call: (operation, callInput, callCaller = caller) =>
        runtime.call(
          operation,
          callInput,
          mergeConversation(callCaller, sessionResolver.resolveCommandSession()),
        ),
      printEnvelope: (result) => printEnvelope(result, invocation),
    });
    if (typeof envelope === "number") return envelope;
    if (envelope) await printEnvelope(envelope, invocation);
    return envelope ? getExitCode(envelope) : EXIT_CODES.done;
  } finally {
    await runtime.close();
  }
}

function isJsonRequested(args: string[]): boolean {
  const words = args.flatMap((arg) => arg.split("="));
  return words.some(
    (word, index) =>
      word === "--json" ||
      (word === "json" && ["-o", "--output", "--format"].includes(words[index - 1] ?? "")),
  );
}

/** Runs a command line and returns its exit code. */
export async function main(args: string[]): Promise<number> {
  // EPIPE is not a failure: a reader such as `head` may exit early.
  process.stdout.on("error", (error: NodeJS.ErrnoException) =>
    process.exit(error.code === "EPIPE" ? EXIT_CODES.done : EXIT_CODES.failed),
  );
  let invocation: Invocation | undefined;
  try {
    if (args[0] === "__complete") {
      const { formatCompletions } = await import("./completion.ts");
      process.stdout.write(await formatCompletions(args.slice(1)));
      return EXIT_CODES.done;
    }
    invocation = await parseArguments(args);
    return invocation ? await runInvocation(invocation) : EXIT_CODES.done;
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return EXIT_CODES.done;
    const envelope = createErrorEnvelope(
      error instanceof CommanderError ? createUsageProblem(error) : toProblem(error, resolveHome()),
    );
    await printEnvelope(envelope, invocation ?? { format: isJsonRequested(args) ? "json" : "text" });
    return getExitCode(envelope);
  }
}

/** Called by `cli/launch.ts` once a hook needs the log. */
export const loadHooks = () => import("../src/app/hooks/index.ts");
