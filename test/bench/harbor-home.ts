import { execFile } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { z } from "zod";
import { type McpServer, startMcpServer } from "./mcp-server.ts";
import { runNode, type Service, startNode, type Timed } from "./node-process.ts";
import type { BenchmarkContext } from "./section.ts";
import { type ProcessOptions, waitForMaintenance } from "./temp-directory.ts";

/** Returns a schema that extracts the rows of an envelope and rejects one with errors. */
export function createRowsSchema<Row>(row: z.ZodType<Row>): z.ZodType<Row[]> {
  return z.object({ data: z.array(row), errors: z.array(z.unknown()).max(0) }).transform(({ data }) => data);
}

export const createFirstRowSchema = <Row>(row: z.ZodType<Row>) =>
  createRowsSchema(row).transform(([firstRow]) => row.parse(firstRow));

export const Rows = createRowsSchema(z.unknown());
export const Ids = createRowsSchema(z.object({ id: z.string() }).transform(({ id }) => id));
export const Relay = createFirstRowSchema(z.object({ url: z.string(), signup_token: z.string() }));
export const Invite = createFirstRowSchema(z.object({ code: z.string() }));

/** A temporary Harbor home, accessed only through public interfaces. */
export class HarborHome {
  readonly #script: string;
  readonly directory: string;
  readonly #processOptions: ProcessOptions;

  constructor({ harborScript, tempDirectory }: BenchmarkContext, extraEnv: Record<string, string> = {}) {
    const { home, cwd, env } = tempDirectory.createUserHome();
    this.#script = harborScript;
    this.directory = join(home, ".harbor");
    this.#processOptions = { cwd, env: { ...env, ...extraEnv, HARBOR_HOME: this.directory } };
  }

  get cwd(): string {
    return this.#processOptions.cwd;
  }

  /** Runs the CLI with `args`, and times the process from spawn to exit. */
  runCommand<Reply>(args: string[], schema: z.ZodType<Reply>): Timed<Reply> {
    const { ms, value } = runNode([this.#script, ...args, "--json"], this.#processOptions);
    const reply = schema.safeParse(JSON.parse(value));
    if (!reply.success)
      throw new Error(`Unexpected output from harbor ${args.join(" ")}: ${value.slice(0, 2000)}`);
    return { ms, value: reply.data };
  }

  /** Returns the text output of the CLI. */
  readOutput(args: string[]): string {
    return runNode([this.#script, ...args], this.#processOptions).value;
  }

  /** Kills the process after `timeoutMs`. Resolves to its parsed output, or to undefined if it was killed. */
  async runWithTimeout(args: string[], timeoutMs: number): Promise<unknown> {
    const options = {
      ...this.#processOptions,
      timeout: Math.ceil(timeoutMs),
      killSignal: "SIGKILL",
    } as const;
    const { stdout } = await promisify(execFile)(
      process.execPath,
      [this.#script, ...args, "--json"],
      options,
    ).catch((error) =>
      error.killed ? { stdout: "" } : Promise.reject(new Error(`${error.message}${error.stdout}`)),
    );
    return stdout ? JSON.parse(stdout) : undefined;
  }

  startMcpServer(args = ["mcp"]): Promise<McpServer> {
    return startMcpServer([this.#script, ...args], this.#processOptions);
  }

  startService(args: string[]): Promise<Service> {
    return startNode([this.#script, ...args, "--json"], this.#processOptions);
  }

  /** Resolves when no maintenance process is running. */
  waitForMaintenance(): Promise<void> {
    return waitForMaintenance(this.directory);
  }

  /** Returns a string that changes whenever a snapshot is written. */
  getSnapshotFingerprint(): string {
    const viewsDirectory = join(this.directory, "views");
    const names = existsSync(viewsDirectory)
      ? readdirSync(viewsDirectory, { recursive: true, encoding: "utf8" })
      : [];
    const getModificationTime = (name: string) =>
      statSync(join(viewsDirectory, name), { throwIfNoEntry: false })?.mtimeMs;
    return names.map((name) => `${name} ${getModificationTime(name)}`).join("\n");
  }
}
