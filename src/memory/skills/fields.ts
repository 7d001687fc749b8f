import * as z from "zod";
import { name } from "../../../schemas/fields.ts";
import { SCOPES } from "../../../schemas/skills.ts";

/** Restricted because it becomes a file name on export. */
export const skillName = z
  .string()
  .trim()
  .max(100)
  .regex(
    /^[\p{L}\p{N}][\p{L}\p{N} ._-]*$/u,
    "must be letters and digits, with spaces, dots, dashes or underscores between",
  );

export const scopeField = z.enum(SCOPES).optional();

export const skillNameInput = z.strictObject({
  name: name.describe("The skill, or a version's id"),
  scope: scopeField.describe("The scope, if the name exists in several"),
});

export const LIST_TOOL = { name: "skill_list", effect: "reads" } as const;
