/** Credentials identified by their position: in a command line, a header, an element or a sentence. */
import { SECRET_MARKER } from "./assignments.ts";
import { hasMixedCharacters, isExpression, isPlaceholder } from "./classify.ts";
import type { RedactionResult } from "./formats.ts";

const LABEL = "(?:password|passphrase|secret|token|api[_-]?key)";
/** A shell word, without its quotes. */
const ARGUMENT = String.raw`((?<=")[^"\n]{1,400}(?=")|(?<=')[^'\n]{1,400}(?=')|[^\s"'\x60]+)`;

/** A pattern for `program` and its options, across line continuations. Two matches cannot overlap. */
function buildCommandPattern(program: string): string {
  const start = String.raw`\b${program}(?= )`;
  return String.raw`${start}(?:(?!${start})[^\n|;]|(?<=\\\r?)\n){0,400}?`;
}

const CURL = buildCommandPattern("curl");
const MYSQL = buildCommandPattern("(?<!-)(?:mysql|mariadb)[a-z-]{0,10}");

interface Rule {
  /** Group 1 is the context to keep, and group 2 is the value. */
  pattern: RegExp;
  isSecret?(value: string): boolean;
}

const RULES: Rule[] = [
  {
    pattern: new RegExp(
      String.raw`(${CURL} (?:-[a-zA-Z]{0,4}[uU]|--(?:proxy-)?user)[ =]?["']?[^\s:"']{1,100}:)((?<="[^\s:"]{1,100}:)[^"\n]{1,400}(?=")|(?<='[^\s:']{1,100}:)[^'\n]{1,400}(?=')|[^\s"'\x60]+)`,
      "g",
    ),
    isSecret: (value) => !/^pass(?:word)?$/.test(value),
  },
  {
    pattern: new RegExp(`(${MYSQL} -p["']?)${ARGUMENT}`, "g"),
    // Docker's port mapping.
    isSecret: (value) => !/^\d+:\d+$/.test(value),
  },
  { pattern: new RegExp(`(${buildCommandPattern("redis-cli")} -a ["']?)${ARGUMENT}`, "g") },
  // A Dockerfile instruction without `=`.
  {
    pattern: new RegExp(`^(ENV [A-Z_]{0,60}(?:PASSWORD|SECRET|API_KEY) ["']?)(?!=)${ARGUMENT}`, "gm"),
  },
  // SQL statements that create or alter a user.
  { pattern: /(\b(?:(?:WITH|ENCRYPTED|LOGIN) PASSWORD|IDENTIFIED BY) ')((?:[^'\n]|''){1,400})(?=')/g },
  // A YAML value after an anchor, or on the next line.
  {
    pattern:
      /((?:password|secret|api[_-]?key):(?: &[\w-]{1,40} |\r?\n {1,40})["']?)([^\s"':]{1,400})(?=["']?$)/gim,
    isSecret: (value) => hasMixedCharacters(value) && !isExpression(value, ""),
  },
  { pattern: new RegExp(`(sshpass -p ?["']?)${ARGUMENT}`, "g") },
  {
    pattern: new RegExp(`(--(?:[a-z]{1,20}-){0,3}${LABEL} ["']?)(?!-)${ARGUMENT}`, "g"),
    isSecret: hasMixedCharacters,
  },
  {
    pattern:
      /(cookie\\?["']?: {0,3}\\?["']?)([\w.-]{1,100}=[^\s;"'`\\]+(?:; ?[\w.-]{1,100}=[^\s;"'`\\]*){0,100})/gi,
    isSecret: (value) => !value.split(";").every((pair) => isPlaceholder(pair.slice(pair.indexOf("=") + 1))),
  },
  { pattern: /(<[\w-]{0,30}(?:password|secret|api[_-]?key)>)([^<\n]{1,400})(?=<\/)/gi },
  // A Kubernetes environment entry.
  {
    pattern: new RegExp(
      String.raw`(name: [A-Z_]{0,60}(?:PASSWORD|SECRET|TOKEN|API_KEY)\r?\n {1,40}value: ["']?)${ARGUMENT}`,
      "g",
    ),
  },
  {
    pattern: /(\b(?:password|passphrase|api key) is ["'`]?)([^\s"'`]{1,400}[^\s"'`.,;)])/gi,
    // "bcrypt2-hashed" and "base64-encoded" describe a password.
    isSecret: (value) =>
      hasMixedCharacters(value) && !/^(?:base64|sha-?\d|argon2|\d+-)|-[a-z]+ed$/i.test(value),
  },
];

export function redactContexts(original: string): RedactionResult {
  const redactedKinds: string[] = [];
  let text = original;
  for (const { pattern, isSecret } of RULES) {
    text = text.replace(pattern, (match, context: string, value: string) => {
      if (isPlaceholder(value) || isSecret?.(value) === false) return match;
      redactedKinds.push("secret");
      return context + SECRET_MARKER;
    });
  }
  return { text, redactedKinds };
}
