/** Setup and usage instructions for an agent that has only the CLI. */

import * as z from "zod";
import {
  type Context,
  DEFAULT_TOOL_GROUPS,
  defineOperation,
  getDenialReason,
  RECALL_PERMISSION,
} from "../core/operation/index.ts";
import { formatIsoTime } from "../platform/text/index.ts";
import { VERSION } from "../platform/version.ts";
import { runDoctor } from "./health/index.ts";
import { CLIENT_NAMES, resolvePackagePath } from "./setup/index.ts";

async function buildCapabilities(context: Context) {
  const tools = await context.resources.loadTools(DEFAULT_TOOL_GROUPS);
  return {
    generated_at: formatIsoTime(context.now()),
    version: VERSION,
    recommended_integration: "mcp",
    install_hints: {
      setup: "harbor setup [client…]",
      clients: CLIENT_NAMES,
      other_clients: { command: "harbor", args: ["mcp"] },
      guide: resolvePackagePath("AGENTS.md"),
      skill: resolvePackagePath("src", "plugins", "harbor", "skills", "harbor", "SKILL.md"),
    },
    tools: tools
      .filter((tool) => !getDenialReason(tool, context.role))
      .map(({ mcp, description }) => ({ name: mcp?.name, description })),
    command_templates: {
      start_work: "harbor context",
      search: "harbor recall <words>",
      save: "harbor remember <topic> <note>",
      correct: "harbor remember <topic> <note> --supersedes <id>",
      hand_over: "harbor remember handover <note>",
      current_feature: "harbor feature context",
      summarize_commits: "harbor checkpoint finalize <feature> --base <rev> --head <rev> --outcome <text>",
    },
    common_error_recovery: {
      invalid_input: "The message names the field. Add --help for the usage.",
      not_found: "Look up the id with recall or feature list.",
      conflict: "The hint lists the actions that the current state allows.",
      read_only: "You are in a sandbox. Write through the MCP tools.",
      forbidden: "Your role does not allow it. Tell the user.",
      damaged: 'Run "harbor doctor" and follow its fixes.',
    },
    response_envelope_schema: z.toJSONSchema(
      z.object({
        data: z.array(z.unknown()),
        meta: z.looseObject({}),
        errors: z.array(z.object({ code: z.string(), message: z.string(), hint: z.string().optional() })),
      }),
    ),
  };
}

export const getAgentCapabilities = defineOperation({
  description: "Tell an agent how to set Harbor up and use it.",
  input: z.strictObject({}),
  permission: RECALL_PERMISSION,
  library: "agentCapabilities",
  cli: { path: "agent capabilities", section: "Agents", example: "harbor agent capabilities --json" },
  run: async (_input, context) => ({ data: [await buildCapabilities(context)] }),
});

export const bootstrapAgent = defineOperation({
  description: "Tell an agent how to set Harbor up and use it, and report the remaining setup steps.",
  input: z.strictObject({}),
  library: "agentBootstrap",
  cli: {
    path: "agent bootstrap",
    section: "Agents",
    verbDescription: "Tell an agent how to set Harbor up and use it.",
    example: "harbor agent bootstrap --json",
  },
  async run(input, context) {
    const { data: findings } = await runDoctor.run(input, context);
    return { data: [{ capabilities: await buildCapabilities(context), doctor: findings }] };
  },
});
