import { HarborError, type Problem } from "../../schemas/envelope.ts";
import { logError } from "./debug.ts";
import { getErrorCode, isWithinDirectory } from "./filesystem/index.ts";
import { redactCredentials } from "./redaction/index.ts";

const DISK_FULL_CODES = new Set(["ENOSPC", "EDQUOT", "EFBIG"]);
const ACCESS_DENIED_CODES = new Set(["EROFS", "EACCES", "EPERM"]);

function classifyError(error: unknown, home: string): Problem {
  if (error instanceof HarborError)
    return { code: error.code, message: error.message, ...(error.hint && { hint: error.hint }) };
  const code = getErrorCode(error) ?? "";
  const message = error instanceof Error ? error.message : String(error);
  const file = error instanceof Error && "path" in error ? String(error.path) : home;
  if (DISK_FULL_CODES.has(code)) {
    return {
      code: "disk_full",
      message: `The disk is full (${message}). This write was not saved; earlier ones are safe.`,
      hint: "Free disk space and retry.",
    };
  }
  if (ACCESS_DENIED_CODES.has(code) && (isWithinDirectory(home, file) || isWithinDirectory(file, home))) {
    return {
      code: "read_only",
      message: `${home} is read-only or inaccessible to this process (${message})`,
      hint: "From a sandbox, write through the MCP tools such as harbor_remember: the server runs outside it.",
    };
  }
  if (/^E[A-Z]+$/.test(code)) return { code: "io_error", message };
  return {
    code: "internal",
    message,
    hint: 'This is a bug in Harbor. Run "harbor doctor" to check the home.',
  };
}

/** Converts any thrown value to a `Problem`. The message is redacted, because it may quote input. */
export function toProblem(error: unknown, home: string): Problem {
  const problem = classifyError(error, home);
  if (!(error instanceof HarborError)) logError("Operation", error);
  return { ...problem, message: redactCredentials(problem.message).text };
}
