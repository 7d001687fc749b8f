export { redactToolResult } from "./fields.ts";
export { redactFormats } from "./formats.ts";
export type { KnownSecret } from "./known-secrets.ts";
export { Redactor, redactCredentials } from "./redactor.ts";
export { createScrubber, type Scrubber } from "./scrubber.ts";
export { createStrictScrubber, isSecretName } from "./strict.ts";
