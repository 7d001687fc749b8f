import path from "node:path";
import * as z from "zod";
import { LAYERS } from "../../../schemas/curation.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { name } from "../../../schemas/fields.ts";
import {
  type Context,
  defineOperation,
  getDenialReason,
  type OperationDeclaration,
  RECALL_PERMISSION,
  TOOL_GROUPS,
} from "../../core/operation/index.ts";
import { isNameAllowed, normalizeFieldPath, Policies, type Role } from "../../core/policy/index.ts";
import { quoteValue } from "../../platform/text/index.ts";

const file = z.string().min(1).optional().describe("A policy file (default: the active policy)");

function resolvePolicies(policyFile: string | undefined, { resources, role, caller }: Context): Policies {
  role.throwIfDenied(policyFile && !role.isOwner ? "may read only the active policy" : undefined);
  return policyFile ? new Policies(path.resolve(caller.workingDirectory, policyFile)) : resources.policies;
}

const listAllowedTools = (role: Role, tools: OperationDeclaration[]) =>
  tools.flatMap((tool) => (tool.mcp && !getDenialReason(tool, role) ? tool.mcp.name : []));

/** Returns the tool patterns that match no tool. A misspelt exclusion is valid, but denies nothing. */
function findUnmatchedPatterns({ rules }: Role, tools: OperationDeclaration[]): string[] {
  const names = tools.flatMap(({ mcp }) => mcp?.name ?? []);
  return (rules.tools ?? []).filter(
    (pattern) => !names.some((toolName) => isNameAllowed([pattern.replace(/^!/, "")], toolName)),
  );
}

export const checkPolicy = defineOperation({
  description: "Validate the policy file, and summarize each role.",
  input: z.strictObject({ file }),
  library: "governCheck",
  cli: {
    path: "govern check",
    section: "Tools",
    verbDescription: "Validate the role policy, and explain what it allows.",
    arguments: "[file]",
    example: "harbor govern check",
  },
  async run(input, context) {
    const policies = resolvePolicies(input.file, context);
    const tools = await context.resources.loadTools(TOOL_GROUPS);
    const roles = [...(await policies.loadRoles())];
    for (const [role, definition] of roles)
      for (const pattern of findUnmatchedPatterns(definition, tools))
        context.warnings.add(`roles.${role}.tools: ${quoteValue(pattern)} matches none of Harbor's tools.`);
    const data = roles.map(([role, definition]) => ({
      role,
      tools: listAllowedTools(definition, tools),
      connectors: Object.keys(definition.rules.connectors ?? { "*": [] }),
      hidden_fields: definition.hiddenFields,
      max_layer: definition.rules.max_layer,
      notes: definition.rules.notes ? "some" : "all",
      write: definition.rules.write,
    }));
    return { data, meta: { file: policies.file } };
  },
});

const explainInput = z.strictObject({
  name: name.optional().describe("The role (default: the caller's role)"),
  connector: name.optional().describe("Whether it may use this source"),
  tool: name
    .optional()
    .describe("Whether it may call this tool: Harbor's own, or with connector, that source's"),
  field: z.string().max(1000).optional().describe("Whether it sees this dotted field"),
  topic: name.optional().describe("Whether it sees notes of this topic"),
  layer: z.enum(LAYERS).optional().describe("Whether it may read this layer"),
  file,
});

type ExplainInput = z.output<typeof explainInput>;
/** A subject, and the reason that it is denied. The reason is falsy if the subject is allowed. */
type AccessDecision = [subject: string, denialReason: string | false | undefined];

const explainTool = (tool: OperationDeclaration, role: Role): AccessDecision => [
  `tool ${tool.mcp?.name}`,
  getDenialReason(tool, role),
];

function explainConnector(connector: string, role: Role): AccessDecision {
  const toolPatterns = role.listToolPatterns(connector) ?? ["*"];
  if (toolPatterns.length === 0) return [`connector ${connector}`, "has no tools there"];
  return [`connector ${connector}: ${toolPatterns.join(", ")}`, false];
}

/** `rule` is the `field_overrides` pattern that hides `field`, if any. */
function explainField(field: string, rule: string | undefined, { rules }: Role): AccessDecision {
  return [
    `field ${field}`,
    rule && `sees up to ${rules.max_visibility}, and ${rule} is ${rules.field_overrides[rule]}`,
  ];
}

const explainLayer = (layer: (typeof LAYERS)[number], role: Role): AccessDecision => [
  `layer ${layer}`,
  !role.canReadLayer(layer) && `reads at most the ${role.rules.max_layer} layer`,
];

function explainAllAccess(role: Role, tools: OperationDeclaration[]): AccessDecision[] {
  const { connectors = { "*": [] }, notes, write } = role.rules;
  return [
    ...tools.map((tool) => explainTool(tool, role)),
    ...Object.keys(connectors).map((connector) => explainConnector(connector, role)),
    ...role.hiddenFields.map((rule) => explainField(rule, rule, role)),
    ...LAYERS.map((layer) => explainLayer(layer, role)),
    ["every note", notes && `has the note rules ${JSON.stringify(notes)}`],
    ["text that is not JSON", role.hasPartialAccess && "has rules that cannot be applied to it"],
    ["writing", !write && "may not write"],
  ];
}

function explainToolAccess(
  { connector, tool }: ExplainInput,
  role: Role,
  tools: OperationDeclaration[],
): AccessDecision[] {
  if (!tool) return connector ? [explainConnector(connector, role)] : [];
  if (connector)
    return [
      [`tool ${tool} at ${connector}, if read-only`, role.getCallDenialReason(connector, tool)],
      [`tool ${tool} at ${connector}, if not`, role.getCallDenialReason(connector, tool, true)],
    ];
  const matchingTools = tools.filter(({ mcp }) => mcp?.name === tool);
  if (matchingTools.length === 0)
    throw new HarborError(
      "invalid_input",
      `tool: Harbor has no tool named ${quoteValue(tool)}`,
      "Specify the connector that provides it.",
    );
  return matchingTools.map((matchingTool) => explainTool(matchingTool, role));
}

/** Evaluates the subjects in `input`, or all subjects if it has none, with the functions that enforce the policy. */
function explainAccess(input: ExplainInput, role: Role, tools: OperationDeclaration[]): AccessDecision[] {
  const { connector, tool, field, topic, layer } = input;
  if (!connector && !tool && !field && !topic && !layer) return explainAllAccess(role, tools);
  const decisions = explainToolAccess(input, role, tools);
  if (field) decisions.push(explainField(field, role.findHidingRule(normalizeFieldPath(field)), role));
  if (layer) decisions.push(explainLayer(layer, role));
  if (topic)
    decisions.push([
      `notes on ${topic}`,
      !isNameAllowed(role.rules.notes?.topics, topic) && "has topic rules that exclude it",
    ]);
  return decisions;
}

export const explainRole = defineOperation({
  description: "Show what a role may do and see, and the rule behind each denial.",
  input: explainInput,
  permission: RECALL_PERMISSION,
  library: "governExplain",
  cli: {
    path: "govern explain",
    section: "Tools",
    arguments: "[name]",
    example: "harbor govern explain analyst --field customer.email",
  },
  async run(input, context) {
    const roleName = input.name ?? context.role.name;
    if (!roleName) throw new HarborError("invalid_input", "name is required: the role to explain");
    context.role.throwIfDenied(
      !context.role.isOwner && roleName !== context.role.name ? "may explain only itself" : undefined,
    );
    const role = await resolvePolicies(input.file, context).loadRole(roleName);
    const tools = await context.resources.loadTools(TOOL_GROUPS);
    const data = explainAccess(input, role, tools).map(([subject, denialReason]) => ({
      subject,
      allowed: !denialReason,
      ...(denialReason && { reason: `It ${denialReason}.` }),
    }));
    return { data, meta: { role: roleName } };
  },
});
