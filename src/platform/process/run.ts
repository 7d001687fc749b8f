import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { type ExitStatus, ProcessTree } from "./tree.ts";

export interface ProcessOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  input?: string | undefined;
  timeoutMs: number;
  /** The limit for stdout. Stderr is truncated to its last `MAX_STDERR_BYTES`. */
  maxBytes: number;
  signal?: AbortSignal | undefined;
  /** Called with each chunk of stdout. */
  onOutput?: ((chunk: Buffer) => void) | undefined;
}

export interface ProcessResult extends ExitStatus {
  stdout: string;
  stderr: string;
  /** Set if Harbor terminated the process. */
  terminationReason?: "timeout" | "too_large" | "stopped" | undefined;
}

const MAX_STDERR_BYTES = 256 << 10;
/** Bounds the wait for pipes that a descendant outside the process group keeps open. */
const DRAIN_TIMEOUT_MS = 500;

const waitForClose = (pipe: Readable) =>
  new Promise((resolve) => pipe.on("close", resolve).on("error", resolve));

/** Runs `command` until it exits or exceeds a limit in `options`, then kills its remaining descendants. */
export async function runProcess(
  command: string,
  args: string[],
  options: ProcessOptions,
): Promise<ProcessResult> {
  const tree = new ProcessTree(command, args, { cwd: options.cwd, env: options.env });
  let terminationReason: ProcessResult["terminationReason"];
  const terminateProcess = (reason: ProcessResult["terminationReason"]) => {
    if (!terminationReason) void tree.stop(0);
    terminationReason ??= reason;
  };
  const handleAbort = () => terminateProcess("stopped");
  const timer = setTimeout(() => terminateProcess("timeout"), options.timeoutMs);
  if (options.signal?.aborted) handleAbort();
  options.signal?.addEventListener("abort", handleAbort);

  const chunks: Buffer[] = [];
  let byteCount = 0;
  let stderr = Buffer.alloc(0);
  tree.stdout.on("data", (chunk: Buffer) => {
    options.onOutput?.(chunk);
    byteCount += chunk.length;
    if (byteCount > options.maxBytes) terminateProcess("too_large");
    else chunks.push(chunk);
  });
  tree.stderr.on("data", (chunk: Buffer) => {
    stderr = Buffer.concat([stderr, chunk]).subarray(-MAX_STDERR_BYTES);
  });
  const drained = Promise.all([waitForClose(tree.stdout), waitForClose(tree.stderr)]);
  tree.stdin.end(options.input);

  const exit = await tree.exited;
  clearTimeout(timer);
  options.signal?.removeEventListener("abort", handleAbort);
  await Promise.race([drained, sleep(DRAIN_TIMEOUT_MS, undefined, { ref: false })]);
  for (const pipe of [tree.stdout, tree.stderr]) pipe.destroy();
  return {
    ...exit,
    terminationReason,
    stdout: new TextDecoder().decode(Buffer.concat(chunks)),
    stderr: stderr.toString(),
  };
}
