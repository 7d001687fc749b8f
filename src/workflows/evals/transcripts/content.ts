import * as z from "zod";
import { isSecretName } from "../../../platform/redaction/index.ts";

/** Makes a field undefined if it has another type, so that a format change does not invalidate the line. */
export const makeLenient = <Value>(schema: z.ZodType<Value>) => schema.optional().catch(undefined);
export const optionalString = makeLenient(z.string());

/** Returns `content` if it is a string, or else the joined `text` fields of its parts. */
export function extractText(content: unknown): string {
  if (typeof content === "string") return content;
  const parts: unknown[] = Array.isArray(content) ? content : [];
  return parts
    .map((part) => Reflect.get(Object(part), "text"))
    .filter((text) => typeof text === "string")
    .join("\n");
}

/** Formats tool arguments without JSON escapes, which would prevent the redactor from matching secrets. */
export function formatArguments(input: unknown, depth = 0): string {
  if (typeof input !== "object" || input === null) return String(input ?? "");
  if (depth > 8) return "…";
  if (Array.isArray(input)) return input.map((item) => formatArguments(item, depth + 1)).join(" ");
  return Object.entries(input)
    .map(([name, value]) => {
      const text = formatArguments(value, depth + 1);
      return isSecretName(name) ? `${name}: [REDACTED:secret]` : `${name}: ${text}`;
    })
    .join("\n");
}
