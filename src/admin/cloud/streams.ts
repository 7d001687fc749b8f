import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { name } from "../../../schemas/fields.ts";
import { OPTIONAL_STREAMS } from "../../../schemas/sync.ts";
import { defineOperation } from "../../core/operation/index.ts";
import { excludeProject, includeProject, readSyncScope, syncFiles } from "../../core/sync-scope/index.ts";
import { resolveProjectName } from "../../memory/notes/index.ts";
import { shareVaultKey } from "../../tools/vault/index.ts";

const setMember = (list: string[], item: string, isMember: boolean) => [
  ...list.filter((member) => member !== item),
  ...(isMember ? [item] : []),
];

const defineScopeOperation = (isIncluded: boolean, description: string) =>
  defineOperation({
    description,
    input: z.strictObject({
      stream: z
        .enum(OPTIONAL_STREAMS)
        .optional()
        .describe(`One of ${OPTIONAL_STREAMS.join(", ")}`),
      project: name.optional().describe('A project instead: "." is the current one'),
    }),
    async run({ stream, project }, context) {
      if (Boolean(stream) === Boolean(project))
        throw new HarborError("invalid_input", "specify exactly one of stream and project");
      const projectName = project && (await resolveProjectName(project, context));
      if (projectName === null)
        throw new HarborError(
          "invalid_input",
          `project: ${JSON.stringify(project)} does not resolve to a project`,
          "Run this inside the repository, or specify the project's name.",
        );
      const { log } = context;
      log.requireAccount();
      if (stream) {
        const current = readSyncScope(log.home);
        syncFiles
          .scope(log.home)
          .write({ ...current, streams: setMember(current.streams, stream, isIncluded) });
      }
      if (projectName)
        await (isIncluded ? includeProject : excludeProject)(
          context,
          projectName,
          await context.getWorkspace(),
        );
      const syncScope = readSyncScope(log.home);
      await shareVaultKey(context);
      const hint = isIncluded
        ? "Notes saved while it was excluded stay on this device."
        : "What was already sent stays on the other devices.";
      return { data: [syncScope], meta: projectName ? { hint } : {} };
    },
  });

export const includeInSync = defineOperation({
  ...defineScopeOperation(true, "Enable sync for a stream, or for a project's new data."),
  library: "cloudInclude",
  cli: {
    path: "cloud include",
    section: "Sync",
    arguments: "[stream]",
    example: "harbor cloud include worklog",
  },
});
export const excludeFromSync = defineOperation({
  ...defineScopeOperation(false, "Keep a stream, or a project's unsent data, on this device."),
  library: "cloudExclude",
  cli: {
    path: "cloud exclude",
    section: "Sync",
    arguments: "[stream]",
    example: "harbor cloud exclude --project .",
  },
});
