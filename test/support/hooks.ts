import { expect } from "vitest";
import { execCli } from "./harbor.ts";

/** Returns a function that runs a hook of one session through the built CLI and returns its parsed output. */
export function createHookRunner(home, { client = "claude-code", flags = [], ...commonFields } = {}) {
  return async (event, fields = {}) => {
    const input = JSON.stringify({ session_id: "s1", ...commonFields, ...fields });
    const { code, stdout, stderr } = await execCli(home, ["hook", event, "--client", client, ...flags], {
      input,
    });
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    return stdout ? JSON.parse(stdout) : undefined;
  };
}

export const getAdditionalContext = (hookOutput) => hookOutput?.hookSpecificOutput.additionalContext;
