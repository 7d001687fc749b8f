import * as z from "zod";
import type { Skill } from "../../../projections/skills/index.ts";
import { asOf, definePagingFields, name } from "../../../schemas/fields.ts";
import { defineOperation, paginateRows } from "../../core/operation/index.ts";
import { SkillCatalog } from "./catalog.ts";
import { LIST_TOOL, scopeField } from "./fields.ts";
import { toSkillSummary } from "./rows.ts";

export const searchSkills = defineOperation({
  description: "Find saved procedures for a task.",
  input: z.strictObject({ query: z.string().describe("The task"), ...definePagingFields(10), ...asOf }),
  mcp: {
    name: "skill_search",
    group: "skills",
    position: 1,
    effect: "reads",
    unlisted: ["limit", "offset", "budget", "as_of"],
  },
  library: "skillSearch",
  web: "skillSearch",
  cli: {
    path: "skill search",
    section: "Agents",
    arguments: "<query...>",
    example: "harbor skill search the disk is full of logs",
  },
  async run(input, context) {
    const catalog = await SkillCatalog.open("skill search", context, input.as_of);
    const hits = catalog
      .takeVisibleSkills(catalog.skills.search(input.query), input.offset + input.limit + 1)
      .slice(input.offset);
    return paginateRows(
      hits.map((hit) => ({
        ...toSkillSummary(hit, catalog.redactText),
        score: Number(hit.score.toPrecision(3)),
      })),
      input,
    );
  },
});

export const listSkills = defineOperation({
  description: "List the skills.",
  input: z.strictObject({
    scope: scopeField.describe("Only this scope"),
    task_type: name.optional().describe("Only this type of task"),
    tags: z.array(name).meta({ parted: "commas" }).optional().describe("With any of these"),
    ...definePagingFields(100),
    ...asOf,
  }),
  mcp: {
    ...LIST_TOOL,
    group: "skills",
    position: 3,
    unlisted: ["scope", "task_type", "limit", "budget", "as_of"],
  },
  library: "skillList",
  web: "skills",
  cli: { path: "skill list", section: "Agents", example: "harbor skill list --all" },
  async run({ scope, task_type, tags, ...input }, context) {
    const catalog = await SkillCatalog.open("skill list", context, input.as_of);
    const matchesFilters = (skill: Skill) =>
      (scope ?? skill.scope) === skill.scope &&
      (task_type ?? skill.task_type) === skill.task_type &&
      (tags?.some((tag) => skill.tags.includes(tag)) ?? true);
    const matches = catalog.takeVisibleSkills(
      catalog.skills.iterateSkills("recent"),
      input.offset + Math.min(input.limit, input.budget) + 1,
      matchesFilters,
    );
    return paginateRows(
      matches.slice(input.offset).map((skill) => toSkillSummary(skill, catalog.redactText)),
      input,
    );
  },
});
