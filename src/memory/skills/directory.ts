import * as z from "zod";
import { asOf, defineBudgetField } from "../../../schemas/fields.ts";
import { loadConfig } from "../../core/config.ts";
import { getCallerIdentity, listMissingIdentityFields } from "../../core/identity.ts";
import {
  type Context,
  defineOperation,
  estimateTokenBytes,
  measureJsonBytes,
  RESERVED_BYTES,
} from "../../core/operation/index.ts";
import { truncateText } from "../../platform/text/index.ts";
import { SkillCatalog } from "./catalog.ts";
import { LIST_TOOL } from "./fields.ts";
import { toSkillSummary } from "./rows.ts";

export interface DirectoryEntry {
  name: string;
  title?: string;
  trigger: string;
  task_type?: string;
  pinned?: true;
}

const MAX_TRIGGER_LENGTH = 240;

async function buildEntries(
  catalog: SkillCatalog,
  bytes: number,
  context: Context,
): Promise<DirectoryEntry[]> {
  const { pinned, max_entries, selection } = (await loadConfig(context)).skills.directory;
  const pinnedSkills = [...new Set(pinned)].flatMap((name) => catalog.findVisibleSkill(name) ?? []);
  const rankedSkills = catalog.takeVisibleSkills(
    catalog.skills.iterateSkills(selection === "pinned_then_top" ? "top" : "recent"),
    max_entries,
    (skill) => !pinned.includes(skill.name),
  );
  let remainingBytes = bytes;
  return [...pinnedSkills, ...rankedSkills].slice(0, max_entries).flatMap((skill) => {
    const {
      scope,
      origin,
      tags,
      proposed,
      pinned: isPinned,
      trigger,
      ...rest
    } = toSkillSummary(skill, catalog.redactText);
    const entry = {
      ...rest,
      trigger: truncateText(trigger, MAX_TRIGGER_LENGTH),
      ...((isPinned || pinnedSkills.includes(skill)) && { pinned: true as const }),
    };
    remainingBytes -= measureJsonBytes(entry) + 1;
    return remainingBytes >= 0 ? entry : [];
  });
}

/** Returns the entries for the brief, or none if the caller lacks an identity or permission for `skill_list`. */
export async function getBriefSkillEntries(
  bytes: number,
  asOfTime: string | undefined,
  context: Context,
): Promise<DirectoryEntry[]> {
  const identity = getCallerIdentity(context.caller);
  if (listMissingIdentityFields(identity).length > 0 || context.role.getToolDenialReason(LIST_TOOL))
    return [];
  return buildEntries(await SkillCatalog.createForIdentity(identity, context, asOfTime), bytes, context);
}

export const getSkillDirectory = defineOperation({
  description: "Show the short skill list to include in an agent's context at each turn.",
  input: z.strictObject({ budget: defineBudgetField(), ...asOf }),
  permission: LIST_TOOL,
  library: "skillDirectory",
  cli: { path: "skill directory", section: "Agents", example: "harbor skill directory" },
  run: async (input, context) => ({
    data: await buildEntries(
      await SkillCatalog.open("skill directory", context, input.as_of),
      estimateTokenBytes(input.budget) - RESERVED_BYTES,
      context,
    ),
  }),
});
