/** Owner-only skill management. These operations ignore capabilities, and no role may call them. */

import * as z from "zod";
import type { Skill } from "../../../projections/skills/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { stampToMillis } from "../../../schemas/event.ts";
import { definePagingFields } from "../../../schemas/fields.ts";
import {
  collectPageItems,
  createEventDraft,
  defineOperation,
  paginateRows,
} from "../../core/operation/index.ts";
import { formatIsoTime } from "../../platform/text/index.ts";
import { isActiveSkill, SkillCatalog } from "./catalog.ts";
import { scopeField, skillNameInput } from "./fields.ts";
import { toFullSkill, toSkillSummary } from "./rows.ts";

const keepText = (text: string) => text;
const getDraftOptions = ({ skills }: SkillCatalog, { slot }: Skill) => ({
  after: skills.stateMachine.getLastStamp(slot),
});

const getManagementFields = (skill: Skill, catalog: SkillCatalog) => ({
  id: skill.id,
  uses: skill.uses,
  updated_at: formatIsoTime(skill.updated_at),
  hidden_by: catalog.listMissingCapabilities(skill),
});

export const listSkillInventory = defineOperation({
  description: "List every skill in scope, including hidden skills and proposals.",
  input: z.strictObject(definePagingFields(100)),
  library: "skillInventory",
  web: "skillInventory",
  async run(input, context) {
    const catalog = await SkillCatalog.open("skill list", context);
    return paginateRows(
      collectPageItems(catalog.skills.iterateSkills("recent"), input, (skill) =>
        catalog.isInScope(skill),
      ).map((skill) => ({
        ...toSkillSummary(skill, keepText),
        ...getManagementFields(skill, catalog),
      })),
      input,
    );
  },
});

export const inspectSkill = defineOperation({
  description: "Show a skill or a proposal in full, as stored.",
  input: skillNameInput,
  library: "skillInspect",
  web: "skillAsStored",
  async run(input, context) {
    const catalog = await SkillCatalog.open("skill show", context);
    const [skill] = catalog.requireSkills(input.name, input.scope);
    const content = catalog.skills.getContent(skill);
    return {
      data: content
        ? [
            {
              ...toFullSkill(skill, content, keepText, 0, Number.MAX_SAFE_INTEGER),
              ...getManagementFields(skill, catalog),
            },
          ]
        : [],
    };
  },
});

export const approveSkill = defineOperation({
  description: "Approve a proposed skill for every session in its scope.",
  input: skillNameInput,
  library: "skillApprove",
  cli: {
    path: "skill approve",
    section: "Agents",
    arguments: "<name>",
    example: "harbor skill approve rotate-logs",
  },
  async run(input, context) {
    const catalog = await SkillCatalog.open("skill approve", context);
    const [skill, ...others] = catalog
      .requireSkills(input.name, input.scope)
      .filter(({ proposer }) => proposer);
    if (!skill) throw new HarborError("not_found", `name: ${input.name} has no proposal awaiting approval`);
    if (others.length > 0)
      throw new HarborError(
        "conflict",
        `name: several sessions proposed ${skill.name}`,
        `Specify one of ${[skill, ...others].map(({ id }) => id).join(", ")}.`,
      );
    await context.commit([
      createEventDraft("skill.approved", { slot: skill.slot, id: skill.id }, getDraftOptions(catalog, skill)),
    ]);
    return { data: [{ id: skill.id, name: skill.name, scope: skill.scope, result: "approved" }] };
  },
});

export const removeSkill = defineOperation({
  description: "Remove a skill, or reject a proposal. Its history is kept.",
  input: skillNameInput,
  library: "skillRemove",
  cli: { path: "skill rm", section: "Agents", arguments: "<name>", example: "harbor skill rm rotate-logs" },
  async run(input, context) {
    const catalog = await SkillCatalog.open("skill rm", context);
    const [skill] = catalog.requireSkills(input.name, input.scope);
    await context.commit([
      createEventDraft("skill.removed", { slot: skill.slot, id: skill.id }, getDraftOptions(catalog, skill)),
    ]);
    const row = { id: skill.id, name: skill.name, scope: skill.scope, result: "removed" };
    return { data: [{ ...row, ...(skill.proposer && { proposed: true }) }] };
  },
});

const definePinOperation = (pinned: boolean, description: string) =>
  defineOperation({
    description,
    input: skillNameInput,
    async run(input, context) {
      const catalog = await SkillCatalog.open("skill pin", context);
      const skill = catalog.requireSkills(input.name, input.scope).find(isActiveSkill);
      if (!skill)
        throw new HarborError("conflict", `name: ${input.name} is only proposed`, "Approve it first.");
      if (skill.pinned !== pinned)
        await context.commit([
          createEventDraft("skill.pinned", { slot: skill.slot, pinned }, getDraftOptions(catalog, skill)),
        ]);
      return {
        data: [
          { id: skill.id, name: skill.name, scope: skill.scope, result: pinned ? "pinned" : "unpinned" },
        ],
      };
    },
  });

export const pinSkill = defineOperation({
  ...definePinOperation(true, "Keep a skill at the top of the directory."),
  library: "skillPin",
  cli: { path: "skill pin", section: "Agents", arguments: "<name>", example: "harbor skill pin rotate-logs" },
});
export const unpinSkill = defineOperation({
  ...definePinOperation(false, "Unpin a skill, so the directory ranks it like any other."),
  library: "skillUnpin",
  cli: {
    path: "skill unpin",
    section: "Agents",
    arguments: "<name>",
    example: "harbor skill unpin rotate-logs",
  },
});

export const getSkillHistory = defineOperation({
  description: "Show the history of a skill, including a removed one, oldest first.",
  input: skillNameInput.extend(definePagingFields(100)),
  library: "skillHistory",
  cli: {
    path: "skill history",
    section: "Agents",
    arguments: "<name>",
    example: "harbor skill history rotate-logs",
  },
  async run(input, context) {
    const catalog = await SkillCatalog.open("skill history", context);
    const scopes = input.scope ? [input.scope] : scopeField.unwrap().options;
    const namedSlots = scopes
      .map((scope) => catalog.resolveDestination(input.name, scope))
      .filter(({ slot }) => catalog.skills.stateMachine.getLastStamp(slot));
    const slots = namedSlots.length > 0 ? namedSlots : catalog.requireSkills(input.name, input.scope);
    const rows = [...new Map(slots.map(({ slot, scope }) => [slot, scope]))]
      .flatMap(([slot, scope]) =>
        catalog.skills.stateMachine.listEntries(slot).map((entry) => ({ entry, scope })),
      )
      .sort((a, b) => a.entry.stamp - b.entry.stamp)
      .map(({ entry: { type, stamp, author, data, void: reason }, scope }) => ({
        at: formatIsoTime(stampToMillis(stamp)),
        change: type.replace("skill.", "pinned" in data && !data.pinned ? "un" : ""),
        scope,
        author,
        id: "id" in data ? data.id : undefined,
        content_hash: "hash" in data ? data.hash : undefined,
        void: reason,
      }));
    return paginateRows(rows.slice(input.offset), input);
  },
});
