import { isUtf8 } from "node:buffer";
import * as z from "zod";
import type { Skill } from "../../../projections/skills/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { asOf, defineBudgetField, name } from "../../../schemas/fields.ts";
import {
  type Context,
  createEventDraft,
  defineOperation,
  estimateTokenBytes,
  measureJsonBytes,
  RESERVED_BYTES,
  type Reply,
  sliceWithinBytes,
} from "../../core/operation/index.ts";
import { getErrorCode } from "../../platform/filesystem/index.ts";
import { quoteValue } from "../../platform/text/index.ts";
import { readSkillFiles } from "./attachments.ts";
import { SkillCatalog } from "./catalog.ts";
import { type FullSkill, toFullSkill } from "./rows.ts";

const getSkillsInput = z.strictObject({
  names: z.array(name).min(1).max(50).meta({ parted: "commas" }).describe("The skills"),
  file: z.string().optional().describe("Only this file"),
  max_tokens: defineBudgetField().describe("Reply size"),
  offset: z.int().min(0).default(0).describe("Resume at next_offset"),
  ...asOf,
});

async function readFilePage(
  skill: Skill,
  { file, offset, max_tokens }: z.output<typeof getSkillsInput>,
  catalog: SkillCatalog,
  context: Context,
) {
  const matches =
    catalog.skills.getContent(skill)?.files.filter(({ path }) => path === file?.replace(/^\.\//, "")) ?? [];
  const [bytes] = await readSkillFiles(matches, context);
  if (!bytes) throw new HarborError("not_found", `file: ${skill.name} has no file ${quoteValue(file ?? "")}`);
  if (!isUtf8(bytes))
    throw new HarborError(
      "refused",
      `file: ${file} is not text`,
      `"harbor skill export ${skill.name}" writes the skill's files to a directory.`,
    );
  const fullText = catalog.redactText(bytes.toString());
  const text = sliceWithinBytes(fullText, offset, estimateTokenBytes(max_tokens) - RESERVED_BYTES);
  return {
    name: skill.name,
    file,
    text,
    ...(offset + text.length < fullText.length && { next_offset: offset + text.length }),
  };
}

type SkillRow = FullSkill | Awaited<ReturnType<typeof readFilePage>>;

async function readSkills(
  input: z.output<typeof getSkillsInput>,
  isUse: boolean,
  context: Context,
): Promise<Reply<SkillRow, { unknown?: string[]; omitted?: string[]; hint?: string }>> {
  const catalog = await SkillCatalog.open("skill get", context, input.as_of);
  const names = [...new Set(input.names)];
  const matches = names.flatMap((skillName) => catalog.findVisibleSkill(skillName) ?? []);
  const unknown = names.filter((skillName) => !matches.some((skill) => skill.name === skillName));
  if (!matches[0])
    throw new HarborError(
      "not_found",
      `names: skill ${quoteValue(unknown.join(", "))} not found`,
      "Search for it by its task.",
    );
  if (input.file) return { data: [await readFilePage(matches[0], input, catalog, context)] };
  const data: FullSkill[] = [];
  let remainingBytes = estimateTokenBytes(input.max_tokens) - RESERVED_BYTES - measureJsonBytes(names);
  for (const skill of matches) {
    const content = catalog.skills.getContent(skill);
    const row =
      content &&
      toFullSkill(skill, content, catalog.redactText, data.length === 0 ? input.offset : 0, remainingBytes);
    // Only the first skill may be truncated, so no later procedure is returned partially.
    if (!row || (data.length > 0 && (row.next_offset || measureJsonBytes(row) > remainingBytes))) break;
    data.push(row);
    remainingBytes = row.next_offset ? 0 : remainingBytes - measureJsonBytes(row) - 1;
  }
  if (isUse && input.offset === 0 && !input.as_of && context.role.rules.write)
    await context
      .commit([
        createEventDraft("skill.used", { slots: matches.slice(0, data.length).map(({ slot }) => slot) }),
      ])
      .catch((error) => {
        // Ignore system errors, so a read-only home remains readable.
        if (!getErrorCode(error)) throw error;
      });
  const omitted = matches.slice(data.length).map((skill) => skill.name);
  const next = data[0]?.next_offset;
  const hint = [
    next && `${data[0]?.name} is not complete; repeat with offset ${next}.`,
    omitted.length > 0 && "The omitted skills exceeded the budget; request them separately.",
  ]
    .filter(Boolean)
    .join(" ");
  return {
    data,
    meta: {
      ...(unknown.length > 0 && { unknown }),
      ...(omitted.length > 0 && { omitted }),
      ...(hint && { hint }),
    },
  };
}

const GET_TOOL = { name: "skill_get", effect: "reads" } as const;

export const getSkills = defineOperation({
  description: "Get skills in full.",
  input: getSkillsInput,
  mcp: { ...GET_TOOL, group: "skills", position: 2, unlisted: ["as_of", "max_tokens"] },
  library: "skillGet",
  cli: {
    path: "skill show",
    section: "Agents",
    arguments: "<names...>",
    example: "harbor skill show rotate-logs",
    flagNames: { max_tokens: "budget" },
  },
  run: (input, context) => readSkills(input, true, context),
});

export const previewSkills = defineOperation({
  description: "Show skills as an agent gets them, without counting that as a use.",
  input: getSkillsInput,
  permission: GET_TOOL,
  web: "skill",
  run: (input, context) => readSkills(input, false, context),
});
