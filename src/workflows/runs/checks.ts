/** Runs the project's setup and verification commands in a worktree. */
import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import path from "node:path";
import which from "which";
import type { RunConfig } from "../../../schemas/run-config.ts";
import type { CheckStatus } from "../../../schemas/runs.ts";
import { runProcess } from "../../platform/process/index.ts";
import { createScrubber, redactCredentials, type Scrubber } from "../../platform/redaction/index.ts";
import { quoteValue, truncateText } from "../../platform/text/index.ts";
import type { EvidenceStore } from "../../storage/results/index.ts";
import { getInheritedEnvironment } from "../agent-cli/index.ts";
import { listDirtyPaths } from "./git.ts";
import { Pause } from "./pause.ts";

export interface CommandRecord {
  command: string;
  exit_code: number;
  timed_out: boolean;
  duration_seconds: number;
  output: string;
  output_truncated: boolean;
}

export interface CheckResult {
  status: CheckStatus;
  /** The reason for a failure `status`. */
  problem?: string | undefined;
  commands: CommandRecord[];
  artifacts: { path: string; digest: string }[];
}

const MAX_ARTIFACT_BYTES = 20 << 20;
const COMMAND_NOT_FOUND = 127;
/** Redacting a shorter value, such as "true", would corrupt text that is not secret. */
const MIN_SECRET_LENGTH = 8;
/** Agents inherit these variables, and a gateway token has no recognizable format to redact by. */
const VENDOR_SECRET = /^(ANTHROPIC|CLAUDE_CODE|OPENAI|CODEX)_\w*(KEY|TOKEN)$/;

export const hasFailed = (record: CommandRecord): boolean => record.exit_code !== 0 || record.timed_out;

export const formatCommandFailure = ({ command, timed_out, exit_code, output }: CommandRecord): string =>
  `${quoteValue(command)} ${timed_out ? "timed out" : `exited with code ${exit_code}`}${output.trim() && `: ${truncateText(output.slice(-300), 300)}`}`;

export const isInstalled = (program: string): boolean => which.sync(program, { nothrow: true }) !== null;

export const listMissingRequirements = (config: RunConfig): string[] => [
  // Windows has no `sh` unless Git's is on PATH.
  ...["sh", ...config.required_executables].flatMap((name) =>
    isInstalled(name) ? [] : `${name} is not installed`,
  ),
  ...config.required_env.flatMap((name) => (process.env[name] ? [] : `the variable ${name} is not set`)),
];

export class Checks {
  readonly #config: RunConfig;
  readonly #evidence: EvidenceStore;
  readonly #signal: AbortSignal | undefined;
  /** Redacts the values of the configured environment variables and all known credential formats. */
  readonly scrub: Scrubber;
  readonly #env: Record<string, string>;

  constructor(
    config: RunConfig,
    evidence: EvidenceStore,
    pushGuardEnv: Record<string, string>,
    signal: AbortSignal | undefined,
  ) {
    this.#config = config;
    this.#evidence = evidence;
    this.#signal = signal;
    const names = [...config.required_env, ...config.pass_env];
    const vendorVariables = Object.keys(process.env).filter((name) => VENDOR_SECRET.test(name));
    const values = [...names, ...vendorVariables].map((name) => [name, process.env[name] ?? ""] as const);
    const scrub = createScrubber(
      Object.fromEntries(values.filter(([, value]) => value.length >= MIN_SECRET_LENGTH)),
    );
    this.scrub = (text) => redactCredentials(scrub(text)).text;
    this.#env = { ...getInheritedEnvironment(names), ...pushGuardEnv };
  }

  /** Runs `commands` in order, and stops after the first failure. */
  async runCommands(commands: string[], cwd: string): Promise<CommandRecord[]> {
    const records: CommandRecord[] = [];
    for (const command of commands) {
      const started = performance.now();
      // Redirecting stdout to stderr preserves their interleaving; `runToEnd` retains only the tail of stderr.
      const { code, terminationReason, stderr } = await runProcess("sh", ["-c", `exec >&2\n${command}`], {
        cwd,
        env: this.#env,
        signal: this.#signal,
        maxBytes: 0,
        timeoutMs: this.#config.verification_timeout_seconds * 1000,
      });
      if (terminationReason === "stopped") throw Pause.createInterrupted();
      const output = this.scrub(stderr);
      const record = {
        command: this.scrub(command),
        exit_code: code,
        timed_out: terminationReason === "timeout",
        duration_seconds: Math.round(performance.now() - started) / 1000,
        output: output.slice(-this.#config.evidence_max_chars).toWellFormed(),
        output_truncated: output.length > this.#config.evidence_max_chars,
      };
      records.push(record);
      if (hasFailed(record)) break;
    }
    return records;
  }

  /** Checks the requirements, then runs `setup_commands`, then `verification`. */
  async runAll(cwd: string, verification = this.#config.verification_commands): Promise<CheckResult> {
    const commands: CommandRecord[] = [];
    const buildResult = (status: CheckStatus, problem?: string): CheckResult => ({
      status,
      problem,
      commands,
      artifacts: this.#storeArtifacts(cwd),
    });
    const missing = listMissingRequirements(this.#config);
    if (missing.length > 0) return buildResult("ENVIRONMENT_BLOCKED", missing.join("; "));
    commands.push(...(await this.runCommands(this.#config.setup_commands, cwd)));
    const failedSetup = commands.find(hasFailed);
    if (failedSetup)
      return buildResult("ENVIRONMENT_BLOCKED", `the setup command ${formatCommandFailure(failedSetup)}`);
    commands.push(...(await this.runCommands(verification, cwd)));
    const failed = commands.find(hasFailed);
    if (failed)
      return buildResult(
        failed.exit_code === COMMAND_NOT_FOUND ? "ENVIRONMENT_BLOCKED" : "FAIL",
        formatCommandFailure(failed),
      );
    const declared = this.#config.verification_artifacts.map((file) => path.posix.normalize(file));
    const undeclaredPaths =
      commands.length > 0 ? (await listDirtyPaths(cwd)).filter((file) => !declared.includes(file)) : [];
    if (undeclaredPaths.length === 0) return buildResult(verification.length > 0 ? "PASS" : "UNVERIFIED");
    const files = truncateText(undeclaredPaths.join(", "), 300);
    return buildResult(
      "ENVIRONMENT_BLOCKED",
      `the commands changed ${files}, which Git does not ignore and verification_artifacts does not name`,
    );
  }

  #storeArtifacts(cwd: string): CheckResult["artifacts"] {
    return this.#config.verification_artifacts.flatMap((name) => {
      const file = path.join(fs.realpathSync(cwd), name);
      // A symbolic link in any path component could point outside the worktree.
      const stat = fs.existsSync(file) && fs.realpathSync(file) === file ? fs.statSync(file) : undefined;
      if (!stat?.isFile() || stat.size > MAX_ARTIFACT_BYTES) return [];
      const bytes = fs.readFileSync(file);
      return { path: name, digest: this.#evidence.put(isUtf8(bytes) ? this.scrub(bytes.toString()) : bytes) };
    });
  }
}
