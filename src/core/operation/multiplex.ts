import * as z from "zod";
import { getDenialReason } from "./declaration.ts";
import { parseInput } from "./input.ts";
import { defineOperation, type Operation } from "./operation.ts";

/**
 * Combines `actions` into one tool, because every tool definition consumes agent context. Only
 * `listedInputs` are advertised; the selected operation validates the whole input.
 */
export function multiplexOperations(
  declaration: Pick<Operation, "description" | "mcp" | "createListener">,
  actions: Record<string, Operation>,
  listedInputs: Record<string, z.ZodOptional>,
  defaultAction?: string,
): Operation<z.ZodObject, unknown, object, never, never> {
  const action = z.enum(Object.keys(actions)).describe("What to do");
  return defineOperation({
    ...declaration,
    // A read-only role still gets the tool, for its read-only actions.
    getDenialReason(role) {
      const denialReasons = Object.values(actions).map((member) => getDenialReason(member, role));
      const toolDenialReason =
        declaration.mcp && role.getToolDenialReason({ name: declaration.mcp.name, effect: "reads" });
      return toolDenialReason ?? (denialReasons.every(Boolean) ? denialReasons[0] : undefined);
    },
    input: z.looseObject({ action: defaultAction ? action.default(defaultAction) : action, ...listedInputs }),
    run({ action, ...rest }, context) {
      const selectedOperation = actions[String(action)] as Operation;
      context.role.throwIfDenied(getDenialReason(selectedOperation, context.role));
      const definedEntries = Object.entries(rest).filter(([, value]) => value !== undefined);
      return selectedOperation.run(
        parseInput(selectedOperation.input, Object.fromEntries(definedEntries)),
        context,
      );
    },
  });
}
