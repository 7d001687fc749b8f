import { redactAssignments } from "./assignments.ts";
import { redactBlockScalars } from "./block-scalars.ts";
import { redactContexts } from "./contexts.ts";
import { type RedactionResult, redactFormats } from "./formats.ts";
import { type KnownSecret, KnownSecrets } from "./known-secrets.ts";

/** Fields of events that Harbor looks entities up by, or passes to Git. */
const IDENTIFIER_KEYS: ReadonlySet<string> = new Set([
  "id",
  "run",
  "task",
  "project",
  "repo",
  "branch",
  "base",
  "head",
  "commit",
  "provider",
  "backlog_file",
  "task_branch_prefix",
]);

/** Replaces token formats and labelled values. A `Redactor` also replaces the vault's values. */
export function redactCredentials(text: string): RedactionResult {
  const formats = redactFormats(text);
  const blockScalars = redactBlockScalars(formats.text);
  const contexts = redactContexts(blockScalars.text);
  const assignments = redactAssignments(contexts.text);
  return {
    text: assignments.text,
    redactedKinds: formats.redactedKinds.concat(
      blockScalars.redactedKinds,
      contexts.redactedKinds,
      assignments.redactedKinds,
    ),
  };
}

/** Redacts text before it is stored, and counts the replacements for the reply. */
export class Redactor {
  readonly redactedKinds: string[] = [];
  readonly #knownSecrets: KnownSecrets;

  constructor(knownSecrets: KnownSecret[] = []) {
    this.#knownSecrets = new KnownSecrets(knownSecrets);
  }

  redactText(text: string): string;
  redactText(text: string | undefined): string | undefined;
  redactText(text: string | undefined): string | undefined {
    if (text === undefined) return undefined;
    return this.#recordResult(redactCredentials(this.#recordResult(this.#knownSecrets.redact(text))));
  }

  /** Returns a copy of `value` in which every string is redacted, those under `IDENTIFIER_KEYS` as identifiers. */
  redactStrings<Value>(value: Value): Value {
    const json = JSON.stringify(value, (key, item) => {
      if (typeof item !== "string") return item;
      return IDENTIFIER_KEYS.has(key) ? this.redactIdentifier(item) : this.redactText(item);
    });
    return JSON.parse(json);
  }

  /** For a project name or a commit, whose identity must not depend on the vault's contents. */
  redactIdentifier(identifier: string | undefined): string | undefined {
    return identifier === undefined ? undefined : this.#recordResult(redactFormats(identifier));
  }

  /** Returns the `meta` field with the count of each redacted kind, or `{}` if nothing was redacted. */
  getMeta(): { redacted?: Record<string, number> } {
    const counts = new Map<string, number>();
    for (const kind of this.redactedKinds) counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return counts.size > 0 ? { redacted: Object.fromEntries(counts) } : {};
  }

  #recordResult({ text, redactedKinds }: RedactionResult): string {
    for (const kind of redactedKinds) this.redactedKinds.push(kind);
    return text;
  }
}
