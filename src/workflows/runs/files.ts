/** Reads the user's configuration, backlog and agreements from a repository. */
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { type Agreement, agreement } from "../../../schemas/agreement.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { RUN_SETTINGS, type RunConfig, runConfig } from "../../../schemas/run-config.ts";
import type { Context } from "../../core/operation/index.ts";
import { isObject } from "../../platform/json/index.ts";
import { redactCredentials } from "../../platform/redaction/index.ts";
import { readText } from "../../platform/text/index.ts";
import { parseYaml } from "../../platform/yaml/index.ts";
import type { Agent } from "../agent-cli/index.ts";
import { type BacklogTask, parseBacklog } from "./backlog.ts";

export const CONFIG_FILE = ".manager/config.json";
const MAX_BYTES = 4 << 20;

/** Returns undefined if `file` does not exist or is not a regular file. */
export const readOptionalText = async (file: string): Promise<string | undefined> =>
  fs.existsSync(file) && fs.statSync(file).isFile()
    ? readText(fs.createReadStream(file), file, MAX_BYTES)
    : undefined;

export async function readRequiredText(file: string, hint?: string): Promise<string> {
  const text = await readOptionalText(file);
  if (text === undefined) throw new HarborError("not_found", `File ${file} not found`, hint);
  return text;
}

export const parseFile = <Value>(text: string, file: string, schema: z.ZodType<Value>): Promise<Value> =>
  parseYaml(
    text,
    schema,
    (line, problem) => new HarborError("invalid_file", `${file} line ${line}: ${problem}`),
  );

export async function readConfig(repo: string, { warnings }: Context): Promise<RunConfig> {
  const config = await parseFile(
    (await readOptionalText(path.join(repo, CONFIG_FILE))) ?? "",
    CONFIG_FILE,
    runConfig,
  );
  const unknownKeys = Object.keys(config).filter((key) => !RUN_SETTINGS.includes(key));
  if (unknownKeys.length > 0) warnings.add(`${CONFIG_FILE} has unknown settings: ${unknownKeys.join(", ")}.`);
  return config;
}

export async function readBacklog(repo: string, file: string): Promise<BacklogTask[]> {
  return parseBacklog(
    await readRequiredText(path.resolve(repo, file), '"harbor run init" writes a sample.'),
    file,
  );
}

export const getAgreementsPath = ({ manager_dir }: RunConfig) =>
  path.posix.join(manager_dir, "contracts.json");

/** Returns the agreement schema, refined with the `criteria` of task `id`. */
export const createAgreementSchema = ({ id, criteria }: Pick<BacklogTask, "id" | "criteria">) =>
  agreement.superRefine(({ acceptance_checks, reproduction_commands }, context) => {
    const addIssue = (message: string, ...issuePath: string[]) =>
      context.addIssue({ code: "custom", path: issuePath, message });
    // The log would store the command redacted, so the run would execute a different command.
    const rejectSecrets = (commands: string[], ...issuePath: string[]) => {
      if (commands.some((command) => redactCredentials(command).redactedKinds.length > 0))
        addIssue(
          "contains a credential; move it to an environment variable listed in required_env",
          ...issuePath,
        );
    };
    for (const [key, commands] of Object.entries(acceptance_checks)) {
      if (!criteria.some((_, index) => key === `AC-${index + 1}`))
        addIssue(`is not a criterion of ${id}, which has ${criteria.length}`, "acceptance_checks", key);
      rejectSecrets(commands, "acceptance_checks", key);
    }
    rejectSecrets(reproduction_commands, "reproduction_commands");
  });

/** Parses to a `Map`, because a task id such as "constructor" collides with `Object.prototype`. */
export const agreementMapSchema = z.preprocess(
  (input) => (isObject(input) ? new Map(Object.entries(input)) : input),
  z.map(z.string(), z.unknown(), "must be an object with an agreement for each task's id"),
);

/** Returns the agreements by task id. An id missing from `tasks` is an error, because its rules would silently not apply. */
export async function readAgreements(repo: string, config: RunConfig, tasks: BacklogTask[]) {
  const file = getAgreementsPath(config);
  const tasksById = new Map(tasks.map((task) => [task.id, task]));
  const schema = agreementMapSchema.transform((rawAgreements, context) => {
    const agreements = new Map<string, Agreement>();
    for (const [id, input] of rawAgreements) {
      const task = tasksById.get(id);
      const { data, error } = task ? createAgreementSchema(task).safeParse(input) : {};
      if (!task) context.addIssue({ code: "custom", path: [id], message: "is not a task of the backlog" });
      for (const issue of error?.issues ?? []) context.addIssue({ ...issue, path: [id, ...issue.path] });
      if (data) agreements.set(id, data);
    }
    return agreements;
  });
  return parseFile((await readOptionalText(path.join(repo, file))) ?? "", file, schema);
}

export function resolveAgent(config: RunConfig, repo: string): Agent {
  const { provider, claude_bin, codex_bin, agent_command } = config;
  const commands = { claude: [claude_bin], codex: [codex_bin], command: agent_command };
  const [program = "", ...args] = commands[provider];
  return {
    provider,
    // Resolves a relative path against `repo`, because an agent can edit the copy in a worktree.
    command: [/[/\\]/.test(program) ? path.resolve(repo, program) : program, ...args],
    model: config.model ?? undefined,
    effort: config.effort ?? undefined,
    passEnv: [...config.required_env, ...config.pass_env],
  };
}
