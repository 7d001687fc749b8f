/** Heuristics that distinguish a credential from a placeholder, a type or code, by its label and its value. */

/** A regular expression source for every ending that `classifyLabel` accepts. */
export const LABEL_SUFFIX = "(?:passw(?:or)?d|passphrase|pass|pwd|secret|token|key(?:[_-]?base)?|_pat)";

const CERTAIN_LABEL =
  /(?:passw(?:or)?d|passphrase|(?:^|_)pwd|_pass|secret|secret_?key_?base|(?:api|access|auth|encryption|master|private|secret|signing)_?key|(?:api|access|auth|bearer|bot|private|refresh|session)_?token)$/;
/** Pagination cursors, tokenizer symbols, database keys and compiler passes. */
const HARMLESS_LABEL =
  /(?:^|_)(?:(?:page|next|continuation|sync|pad|eos|bos|unk|sep|cls|mask)_token|(?:public|primary|foreign|partition|sort|cache|idempotency)_key|(?:first|second|single|multi|render|low|high)_pass)$/;

export const isEnvironmentVariable = (label: string): boolean => /^[A-Z][A-Z\d_]*$/.test(label);

const toSnakeCase = (label: string): string =>
  label
    .replace(/(?<=[a-z\d])(?=[A-Z])/g, "_")
    .replace(/[.-]/g, "_")
    .toLowerCase();

/** With "ambiguous", `label` marks a credential only if the value also looks generated. */
export function classifyLabel(label: string): "certain" | "ambiguous" | "harmless" {
  const name = toSnakeCase(label);
  if (HARMLESS_LABEL.test(name)) return "harmless";
  if (CERTAIN_LABEL.test(name)) return "certain";
  if (isEnvironmentVariable(label) && name.endsWith("_token")) return "certain";
  if (isEnvironmentVariable(label) && /_(?:key|pat)$/.test(name)) return "ambiguous";
  return /(?:^|_)token$|^pass$/.test(name) ? "ambiguous" : "harmless";
}

const PLACEHOLDERS = [
  /^(?:\[REDACTED|\$[{(]|\{\{|\{[\w.]*\}|#\{|<%|%\(|\$env:|<[^<>]*>|<[A-Za-z_-]+$)/,
  /^(?:\$[A-Z_][A-Z\d_]*|\$\d|%\w+%|\W*%[sd]\W*)$/,
  /^\$(?:[a-z_]*(?:pass|password|pwd?|token|key|_secret)|secret)$/i,
  /^(?:[^\p{L}\p{N}]*|x{3,}|your[_ -][a-z_ -]*|[\w-]{0,12}(?:\.{3}|…|\*{3,}))$/iu,
  /^(?:true|false|yes|no|on|off|null|nil|none|undefined|required|optional|redacted|string|str)$/i,
  // The header of a YAML block scalar.
  /^[|>][+-]?\d[+-]?$/,
  // A file path or a secret manager's reference.
  /^(?:[~.]{0,2}\/(?:[a-z_.-]+|Users)(?:\/|$)|[A-Z]:\\|(?:op|vault|file):\/\/|arn:aws:)/,
];

/** Whether `value` is a placeholder for a credential or a reference to one. */
export const isPlaceholder = (value: string): boolean => PLACEHOLDERS.some((pattern) => pattern.test(value));

const EXPRESSIONS = [
  /^[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_]\w*)*(?:[([](?:[A-Za-z_$*)\]]|\d{1,2}(?:[,)\]]|$)|$)|<[A-Za-z])/,
  /^[A-Za-z_$]+(?:(?:\??\.|::|->)[A-Za-z_]+)+!?$/,
  /^[A-Za-z_]*(?:_(?:password|pass|secret|token|key)|_(?:PASSWORD|PASS|SECRET|TOKEN|KEY)|[a-z](?:Password|Token|Key))$/,
  /^&?(?:str|string|text|bytes|buffer|uint8array|int|integer|number|bool|boolean|any|unknown|object|varchar|char|secretstr|secretstring|securestring|new|await)[?!]?$/i,
  /^[{[(]/,
];

/** Whether the unquoted `value` is a type, a call or a variable, such as `label` itself. */
export function isExpression(value: string, label: string): boolean {
  const name = toSnakeCase(label);
  const variable = toSnakeCase(value);
  if (name === variable || name.endsWith(`self_${variable}`) || name.endsWith(`this_${variable}`))
    return true;
  return EXPRESSIONS.some((pattern) => pattern.test(value));
}

/** Whether `value` mixes letters with digits or symbols, which a word of prose does not. */
export const hasMixedCharacters = (value: string): boolean =>
  value.length >= 6 && /^[!-~]+$/.test(value) && /[A-Za-z]/.test(value) && /\d|[!#$%&*+@^]\w/.test(value);

export const isLikelyGenerated = (value: string): boolean => value.length >= 12 && hasMixedCharacters(value);
