/** Input schemas shared by the worklog operations. */
import * as z from "zod";
import { name } from "../../../schemas/fields.ts";

export const featureId = z
  .string()
  .trim()
  .regex(/^feat_\w{1,60}$/, "must be a feature id such as feat_3f9a1c07b2d4");

export const defineTextField = (maxLength = 10_000) =>
  z
    .string()
    .trim()
    .min(1)
    .max(maxLength)
    .overwrite((text) => text.toWellFormed());

export const classificationFields = {
  type: name.toLowerCase().optional().describe("Such as feature or bug"),
  size: name.toUpperCase().optional().describe("Such as S, M or L"),
};

export const actorFields = {
  session_id: name.optional().describe("The session, if not this one"),
  model: name.optional().describe("Your model"),
};

export const directoryField = z.string().min(1).max(4096);
