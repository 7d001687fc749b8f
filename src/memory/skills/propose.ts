import * as z from "zod";
import { skillsView } from "../../../projections/skills/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { skillContent } from "../../../schemas/skills.ts";
import { createEventDraft, defineOperation, parseInput } from "../../core/operation/index.ts";
import { createRedactor } from "../../core/secrets.ts";
import { mapStrings } from "../../platform/json/index.ts";
import { SkillCatalog } from "./catalog.ts";
import { scopeField, skillName } from "./fields.ts";
import { createSkillVersionId, hashSkill } from "./version.ts";

const defineTextField = (maxLength: number) =>
  z
    .string()
    .trim()
    .min(1)
    .max(maxLength)
    .overwrite((text) => text.toWellFormed());
const items = z.array(defineTextField(10_000)).max(200);
const words = z.array(defineTextField(256)).max(100).meta({ parted: "commas" }).optional();

const proposal = z.strictObject({
  name: skillName.describe("Such as rotate-logs"),
  trigger: defineTextField(1000).describe("When it applies"),
  steps: items.min(1).describe("In order"),
  title: defineTextField(256).optional().describe("A longer name"),
  description: defineTextField(20_000).optional().describe("What it does"),
  task_type: defineTextField(256).optional().describe("The type of task, which lists can be filtered by"),
  tags: words.describe("Search keywords"),
  preconditions: items.optional().describe("What must hold first"),
  failure_modes: items.optional().describe("What can go wrong"),
  required_tools: words.describe("It is hidden from an agent without these tools"),
  required_ns: words.describe("Likewise, for namespaces"),
  required_tags: words.describe("Likewise, for tags"),
  scope: scopeField.describe("Who sees it once it is approved; by default this project"),
});

export const proposeSkill = defineOperation({
  description: "Propose a reusable procedure for the user to approve.",
  input: proposal.partial().extend({
    persist: z.boolean().optional().describe("Save it; else only check"),
    skill: z.record(z.string(), z.unknown()).optional().describe("The same fields, as one object"),
  }),
  mcp: {
    name: "skill_propose",
    group: "skills",
    position: 4,
    effect: "adds",
    unlisted: [
      "skill",
      "title",
      "description",
      "task_type",
      "tags",
      "required_tools",
      "required_ns",
      "required_tags",
      "scope",
    ],
  },
  library: "skillPropose",
  cli: {
    path: "skill propose",
    section: "Agents",
    arguments: "<name>",
    example:
      'harbor skill propose rotate-logs --trigger "a disk is full" --step "Find the largest logs" --persist',
    flagNames: { steps: "step", preconditions: "precondition", failure_modes: "failure-mode" },
  },
  async run({ persist, skill: nested, ...flat }, context) {
    const catalog = await SkillCatalog.open("skill propose", context);
    const flatEntries = Object.entries(flat).filter(([, value]) => value !== undefined);
    const { scope, ...proposedFields } = parseInput(proposal, {
      ...nested,
      ...Object.fromEntries(flatEntries),
    });
    const redactor = await createRedactor(context, proposedFields);
    const skill = skillContent.parse(mapStrings(proposedFields, (value) => redactor.redactText(value)));
    const { name } = skill;
    const conflictError = new HarborError(
      "conflict",
      `name: ${name} is an imported skill, which a generated one never replaces`,
      "Choose another name.",
    );
    if (catalog.listSkillsInScope(name).some(({ origin }) => origin === "pack")) throw conflictError;
    const destination = catalog.resolveDestination(name, scope);
    const hash = hashSkill(skill);
    const buildReply = (result: string, hint: string) => ({
      data: [{ name, hash, scope: destination.scope, validated: true, persisted: Boolean(persist), result }],
      meta: { ...redactor.getMeta(), hint },
    });
    if (!persist) return buildReply("validated", "Nothing was saved. Repeat with persist to save it.");
    const identical = catalog
      .listSkillsInScope(name, destination.scope)
      .find(
        (candidate) =>
          candidate.hash === hash && (candidate.proposer ?? catalog.proposer) === catalog.proposer,
      );
    if (identical) return buildReply("idempotent", "It is already saved.");
    const data = { ...destination, id: createSkillVersionId(), hash, skill, proposer: catalog.proposer };
    const [event = ""] = await context.commit([
      createEventDraft("skill.proposed", data, {
        after: catalog.skills.stateMachine.getLastStamp(destination.slot),
      }),
    ]);
    const voidReason = await context.runAfterEffect(async () =>
      (await context.read(skillsView)).stateMachine.getVoidReason(event),
    );
    if (voidReason) throw conflictError;
    return buildReply(
      "persisted",
      `Only this session has it until the user runs: harbor skill approve ${data.id}`,
    );
  },
});
