/** Converts a skill to a reply row: a summary, or the full content within a size limit. */
import type { Skill } from "../../../projections/skills/index.ts";
import type { SkillContent } from "../../../schemas/skills.ts";
import { measureJsonBytes, sliceWithinBytes } from "../../core/operation/index.ts";

export const toSkillSummary = (skill: Skill, redact: (text: string) => string) => ({
  name: skill.name,
  ...(skill.title && { title: redact(skill.title) }),
  trigger: redact(skill.trigger),
  ...(skill.task_type && { task_type: skill.task_type }),
  ...(skill.tags.length > 0 && { tags: skill.tags }),
  scope: skill.scope,
  origin: skill.origin,
  ...(skill.pinned && { pinned: true }),
  ...(skill.proposer && { proposed: true }),
});

const MAX_LISTED_FILES = 40;

/** The size limit for a description, a step or the warnings. Several such parts fit the default budget. */
const MAX_PART_BYTES = 3000;

/** Renders a sectioned skill as one text if a part is too long to page by steps. Otherwise returns undefined. */
function renderOversizedSkill({
  description = "",
  preconditions,
  failure_modes,
  steps,
}: SkillContent): string | undefined {
  const parts = [description, [preconditions, failure_modes], ...steps];
  if (parts.every((part) => measureJsonBytes(part) <= MAX_PART_BYTES)) return undefined;
  const sections = Object.entries({
    Preconditions: preconditions,
    "Failure modes": failure_modes,
    Steps: steps,
  })
    .filter(([, items]) => items.length > 0)
    .map(([heading, items]) => `## ${heading}\n\n${items.map((item) => `- ${item}`).join("\n")}`);
  return [description, ...sections].join("\n\n").trim();
}

/** If the skill exceeds `bytes`, pages its body or its steps by `next_offset`. Each page of steps repeats the warnings. */
export function toFullSkill(
  skill: Skill,
  content: SkillContent,
  redact: (text: string) => string,
  offset: number,
  bytes: number,
) {
  const text =
    content.body ??
    (offset > 0 || measureJsonBytes(content) > bytes ? renderOversizedSkill(content) : undefined);
  const sections = {
    ...(content.description && offset === 0 && { description: redact(content.description) }),
    preconditions: content.preconditions.map(redact),
    failure_modes: content.failure_modes.map(redact),
  };
  const head = {
    ...toSkillSummary(skill, redact),
    ...(text === undefined && sections),
    ...(content.files.length > 1 && {
      files: content.files.slice(1, MAX_LISTED_FILES + 1).map(({ path }) => path),
    }),
  };
  let remainingBytes = bytes - measureJsonBytes(head) - 60;
  if (text !== undefined) {
    const fullText = redact(text);
    const body = sliceWithinBytes(fullText, offset, Math.max(remainingBytes, 200));
    return {
      ...head,
      body,
      ...(offset + body.length < fullText.length && { next_offset: offset + body.length }),
    };
  }
  const steps = content.steps
    .slice(offset)
    .map(redact)
    .filter((step, index) => {
      remainingBytes -= measureJsonBytes(step) + 1;
      return remainingBytes >= 0 || index === 0;
    });
  return {
    ...head,
    ...(offset > 0 && { first_step: offset + 1 }),
    steps,
    ...(offset + steps.length < content.steps.length && { next_offset: offset + steps.length }),
  };
}

export type FullSkill = ReturnType<typeof toFullSkill>;
