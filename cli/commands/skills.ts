import { type Envelope, HarborError } from "../../schemas/envelope.ts";
import { frameSkills } from "../../src/memory/brief/index.ts";
import * as skills from "../../src/memory/skills/index.ts";
import { formatCount } from "../../src/platform/text/index.ts";
import { createCommand } from "../command.ts";
import { addIdentityFlags } from "../identity.ts";
import { formatRedactionNotice } from "../output.ts";
import { formatTable } from "../table.ts";

const createListFormatter =
  (columns: string[]) =>
  ({ data }: { data: object[] }) =>
    data.length > 0 ? formatTable(data, columns, 90) : "No skills found.";

function formatSkill(skill: skills.FullSkill): string {
  const formatSection = (title: string, items: string[] = [], formatMarker = (_: number) => "-") =>
    items.length > 0
      ? [`${title}:\n${items.map((item, index) => `${formatMarker(index)} ${item}`).join("\n")}`]
      : [];
  return [
    `${skill.name} (${skill.scope}, ${skill.proposed ? "proposed" : skill.origin})${skill.title ? `  ${skill.title}` : ""}\n${skill.trigger}`,
    skill.description ?? [],
    formatSection("Preconditions", skill.preconditions),
    "body" in skill
      ? skill.body
      : formatSection("Steps", skill.steps, (index) => `${index + (skill.first_step ?? 1)}.`),
    formatSection("Failure modes", skill.failure_modes),
    formatSection("Files", skill.files),
  ]
    .flat()
    .join("\n\n");
}

const createChangeCommand = (operation: Omit<typeof skills.pinSkill, "library">) =>
  createCommand(operation, {
    text: ({ data: [row] }: Envelope<{ name: string; scope: string; result: string; proposed?: boolean }>) =>
      `${row?.proposed ? "The proposal for " : ""}${row?.name} (${row?.scope}) is ${row?.result}.`,
  });

export const commands = addIdentityFlags({
  "skill import": createCommand(skills.importSkills, {
    text: ({ data, meta }) =>
      [
        ...data.map(
          (row) => `${row.result} ${row.name} (${row.scope}, ${formatCount(row.attachments, "attachment")})`,
        ),
        ...formatRedactionNotice(meta.redacted),
      ].join("\n"),
  }),
  "skill export": createCommand(skills.exportSkill, {
    text: ({ data: [row] }) => `Wrote ${row?.path}.`,
  }),
  "skill list": createCommand(skills.listSkills, {
    flags: { "--all": "Include hidden skills and other sessions' proposals" },
    modes: {
      all: createCommand(skills.listSkillInventory, {
        run: ({ all, ...input }, { call }) => call(skills.listSkillInventory, input),
        text: createListFormatter(["id", "name", "scope", "origin", "proposed", "hidden_by", "uses"]),
      }),
    },
    text: createListFormatter(["name", "scope", "pinned", "trigger"]),
  }),
  "skill search": createCommand(skills.searchSkills, {
    run: (input, { call }) => call(skills.searchSkills, { ...input, query: [input.query].flat().join(" ") }),
    text: createListFormatter(["name", "trigger"]),
  }),
  "skill show": createCommand(skills.getSkills, {
    flags: { "--all": "Show the stored skill, even if it is hidden or another session's proposal" },
    modes: {
      all: createCommand(skills.inspectSkill, {
        run({ all, names, ...otherInputs }, { call }) {
          const [name, ...extraNames] = [names].flat();
          if (extraNames.length > 0) throw new HarborError("invalid_input", "names: --all shows one skill");
          return call(skills.inspectSkill, { name, ...otherInputs });
        },
        text: ({ data }) => data.map(formatSkill).join(),
      }),
    },
    text: ({ data }) => data.map((row) => ("text" in row ? row.text : formatSkill(row))).join("\n\n"),
  }),
  "skill propose": createCommand(skills.proposeSkill, {
    omittedInputs: ["skill"],
    text: ({ data: [row] }) => `${row?.name} (${row?.scope}): ${row?.result}.`,
  }),
  "skill approve": createChangeCommand(skills.approveSkill),
  "skill pin": createChangeCommand(skills.pinSkill),
  "skill unpin": createChangeCommand(skills.unpinSkill),
  "skill rm": createChangeCommand(skills.removeSkill),
  "skill history": createCommand(skills.getSkillHistory, {
    text: createListFormatter(["at", "change", "scope", "id", "author", "void"]),
  }),
  "skill directory": createCommand(skills.getSkillDirectory, { text: frameSkills }),
});
