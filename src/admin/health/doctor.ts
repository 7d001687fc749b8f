import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { notesView } from "../../../projections/notes/index.ts";
import type { Problem } from "../../../schemas/envelope.ts";
import { millisToLastStamp } from "../../../schemas/event.ts";
import { loadConfig } from "../../core/config.ts";
import { type Context, defineOperation, toProblem } from "../../core/operation/index.ts";
import { inspectLog } from "../../memory/history/index.ts";
import { formatCount } from "../../platform/text/index.ts";
import { TOLERATED_SKEW_MS } from "../../storage/log/index.ts";
import { summarizeSync } from "../../sync/engine/index.ts";

export interface Finding {
  check: string;
  status: "ok" | "warning" | "fault";
  message: string;
  fix?: string | undefined;
}

type CheckResult = Omit<Finding, "check">;
type Check = (context: Context) => CheckResult[] | Promise<CheckResult[]>;

const createOkResult = (message: string): CheckResult[] => [{ status: "ok", message }];
const createWarningResult = (message: string, fix: string): CheckResult[] => [
  { status: "warning", message, fix },
];

const LOW_SPACE_BYTES = 200 << 20;
const MAX_FINDINGS_PER_CHECK = 20;

/** Returns `directory` or its nearest existing ancestor. On Windows, even the root may not exist. */
const findExistingAncestor = (directory: string): string =>
  fs.existsSync(directory) || directory === path.dirname(directory)
    ? directory
    : findExistingAncestor(path.dirname(directory));

const CHECKS: Record<string, Check> = {
  home({ log }) {
    try {
      fs.accessSync(findExistingAncestor(log.home), fs.constants.W_OK);
    } catch {
      return createWarningResult(
        `${log.home} is read-only here`,
        "Write through the MCP tools, whose server runs outside a sandbox, or fix the directory's owner.",
      );
    }
    return createOkResult(
      log.account ? `${log.home} is writable` : `${log.home} is empty; the first note creates it`,
    );
  },

  privacy({ log }) {
    const isAccessibleToOthers = (target: string) =>
      ((fs.statSync(target, { throwIfNoEntry: false })?.mode ?? 0) & 0o077) !== 0;
    const exposedPaths = ["account.json", "account.backup.json", "log", "views", "sync", "unreadable"]
      .map((name) => path.join(log.home, name))
      .filter(isAccessibleToOthers);
    if (process.platform === "win32" || exposedPaths.length === 0)
      return createOkResult("Its files are private");
    return createWarningResult(
      `Other users can open ${exposedPaths.join(", ")}`,
      `Run chmod -R go= on ${log.home}.`,
    );
  },

  space({ log }) {
    const { bavail, bsize } = fs.statfsSync(findExistingAncestor(log.home));
    const message = `${Math.floor((bavail * bsize) / 2 ** 20)} MiB are free`;
    return bavail * bsize < LOW_SPACE_BYTES
      ? createWarningResult(`Only ${message}`, "Free some space; writes fail on a full disk.")
      : createOkResult(message);
  },

  async log(context) {
    const { replayed, faults } = await inspectLog(context);
    const streams = replayed.reader.listStreamCounts();
    const futureEventCount = replayed.reader.countEventsInRange(
      millisToLastStamp(context.now() + TOLERATED_SKEW_MS),
    );
    replayed.close();
    const [events, unknown] = (["events", "unknown"] as const).map((count) =>
      streams.reduce((sum, stream) => sum + stream[count], 0),
    );
    return [
      ...(faults.length > 0
        ? faults.map(({ message, fix }): CheckResult => ({ status: "fault", message, fix }))
        : createOkResult(`${formatCount(events ?? 0, "event")} read and authenticated`)),
      ...(unknown
        ? createWarningResult(
            `${formatCount(unknown, "event")} came from a later version`,
            "Upgrade Harbor to apply them; they are kept until then.",
          )
        : []),
      ...(futureEventCount
        ? createWarningResult(
            `The log has ${formatCount(futureEventCount, "event")} stamped in the future`,
            "Correct the clock on this device and on the device that wrote them.",
          )
        : []),
    ];
  },

  async notes(context) {
    const notes = await context.read(notesView);
    const conflicts = notes.graph.listConflicts();
    if (conflicts.length === 0) return createOkResult(`${formatCount(notes.size, "note")}, none in conflict`);
    return conflicts.flatMap((ids) =>
      createWarningResult(
        `${ids.join(" and ")} correct the same note`,
        `Save the correct text with --supersedes ${ids.join(",")}.`,
      ),
    );
  },

  async secrets(context) {
    const { findStoredSecrets } = await import("./stored-secrets.ts");
    const secrets = await findStoredSecrets(context);
    if (secrets.length === 0) return createOkResult("No stored text holds a recognizable secret");
    return secrets.flatMap(({ message, fix }) => createWarningResult(message, fix));
  },

  sync({ log }) {
    const { enabled, through, unsent, problem } = summarizeSync(log);
    if (!enabled) return createOkResult("Sync is off");
    if (problem)
      return createWarningResult(
        `The last sync failed: ${problem}`,
        'Run "harbor sync" to retry and show the fix.',
      );
    return createOkResult(`Syncing through ${through}; ${formatCount(unsent, "event")} unsent`);
  },

  async project(context) {
    const { project, problem } = await context.resources.workspaces.resolveWorkspace(
      context.caller.workingDirectory,
    );
    if (problem)
      return createWarningResult(
        problem,
        'Install Git, or run "git status" in that directory to see the error.',
      );
    return createOkResult(
      project
        ? `Notes saved here belong to ${project}`
        : "This directory is not in a repository, so notes saved here belong to no project",
    );
  },

  async settings(context) {
    const { policies } = context.resources;
    await loadConfig(context);
    if (fs.existsSync(policies.file)) await policies.loadRoles();
    return createOkResult("No settings file has an error");
  },

  /** Checks the connectors' executables without running them. */
  async connectors({ log: { home } }) {
    const { listInstalledConnectors, resolveConnectorCommand } = await import(
      "../../tools/connectors/index.ts"
    );
    const faults: CheckResult[] = [];
    const installed = listInstalledConnectors(home, (message) =>
      faults.push({ status: "fault", message, fix: "Uninstall that connector and install it again." }),
    );
    for (const connector of installed) {
      try {
        fs.accessSync(resolveConnectorCommand(connector, home)[0] ?? "", fs.constants.X_OK);
      } catch {
        faults.push({
          status: "fault",
          message: `The program of ${connector.name} is missing, has changed or is not executable`,
          fix: `Run "harbor install ${connector.name} --from <its program>".`,
        });
      }
    }
    return faults.length > 0
      ? faults
      : createOkResult(`${formatCount(installed.length, "connector")} installed`);
  },

  async clients({ log }) {
    // Imported lazily, so that "status" does not load the settings file parsers.
    const clientResults = await (await import("../setup/index.ts")).inspectClients(log.home);
    return clientResults.length > 0 ? clientResults : createOkResult("No client's settings were found");
  },
};

export const runDoctor = defineOperation({
  description: "Check the home and the clients, and show a fix for each problem.",
  input: z.strictObject({}),
  library: "doctor",
  cli: { path: "doctor", section: "Home", example: "harbor doctor", isBulk: true },
  async run(_input, context) {
    const data: Finding[] = [];
    for (const [check, run] of Object.entries(CHECKS)) {
      const results = await context.views
        .retryOnCorruptSnapshot(async () => run(context))
        .catch((error): CheckResult[] => {
          const { message, hint } = toProblem(error, context.home);
          return [{ status: "fault", message, fix: hint }];
        });
      for (const result of results.slice(0, MAX_FINDINGS_PER_CHECK))
        if (!data.some(({ message }) => message === result.message)) data.push({ check, ...result });
      const omittedCount = results.length - MAX_FINDINGS_PER_CHECK;
      if (omittedCount > 0)
        data.push({
          check,
          status: "warning",
          message: `${formatCount(omittedCount, "more finding")} like these`,
          fix: "Fix the ones above and check again.",
        });
    }
    const faults = data.filter(({ status }) => status === "fault");
    const clientFaultCount = faults.filter(({ check }) => check === "clients").length;
    const errors: Problem[] = [];
    if (faults.length > clientFaultCount)
      errors.push({
        code: "damaged",
        message: `The home has ${formatCount(faults.length - clientFaultCount, "fault")}`,
      });
    if (clientFaultCount > 0)
      errors.push({
        code: "unreachable",
        message: `${formatCount(clientFaultCount, "client")} cannot start Harbor`,
      });
    return { data, errors };
  },
});
