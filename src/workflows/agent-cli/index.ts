export { callAgent, getAgentProgram } from "./call.ts";
export { getCodexHome } from "./codex-config.ts";
export type { Access, Agent, Usage } from "./contract.ts";
export { getInheritedEnvironment, HOOKS_OFF_ENV } from "./environment.ts";
export { extractJson } from "./extract-json.ts";
