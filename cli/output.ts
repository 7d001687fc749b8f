import type { Envelope } from "../schemas/envelope.ts";
import type { Progress } from "../src/core/operation/index.ts";
import { stringify } from "../src/platform/json/index.ts";
import type { Command } from "./command.ts";
import { type FlagNames, rewriteHint, rewriteProblem } from "./flag-names.ts";

/** Replaces control and bidirectional characters, so that stored text cannot control the terminal. */
export const sanitizeTerminalText = (text: string): string =>
  text.replace(/\r\n/g, "\n").replace(/[^\t\n -~\xa0-\u2029\u202f-\u2065\u206a-\uffff]/g, "\ufffd");

function printText(stream: NodeJS.WriteStream, text: string): void {
  if (text) stream.write(text.endsWith("\n") ? text : `${text}\n`);
}

export const printDiagnostic = (text: string): void => printText(process.stderr, sanitizeTerminalText(text));

export async function printEnvelope(
  envelope: Envelope<unknown, { hint: string }>,
  { format, command, terms = new Map() }: { format: string; command?: Command; terms?: FlagNames },
): Promise<void> {
  const { data, meta } = envelope;
  const errors = envelope.errors.map((problem) => rewriteProblem(terms, problem));
  if (format === "json") return printText(process.stdout, stringify({ ...envelope, errors }));
  if (command && (data.length > 0 || errors.length === 0)) {
    const customFormatter = command.formats?.[format];
    const text = await (customFormatter ?? command.text)(envelope);
    // Piped output in a custom format is for another program, so it is not sanitized.
    printText(process.stdout, customFormatter && !process.stdout.isTTY ? text : sanitizeTerminalText(text));
  }
  if (meta.hint && !command?.printsHint) printDiagnostic(rewriteHint(terms, meta.hint));
  for (const warning of meta.warnings ?? []) printDiagnostic(`warning: ${warning}`);
  for (const { message, hint } of errors) printDiagnostic(`error: ${message}${hint ? `\n  ${hint}` : ""}`);
}

/** Updates one line on a terminal. Otherwise prints a line every two seconds and one at the end. */
export function createProgressReporter(): (progress: Progress) => void {
  let shownAt = 0;
  return ({ step, done, total }) => {
    const { isTTY } = process.stderr;
    if (done < total && performance.now() - shownAt < (isTTY ? 200 : 2000)) return;
    shownAt = performance.now();
    process.stderr.write(`${step}: ${done} of ${total}${isTTY && done < total ? "\r" : "\n"}`);
  };
}

export function formatRedactionNotice(redacted: Record<string, number> = {}): string[] {
  const kinds = Object.keys(redacted);
  return kinds.length > 0 ? [`Credentials were redacted: ${kinds.join(", ")}.`] : [];
}

export const formatSize = (bytes: number): string =>
  bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
