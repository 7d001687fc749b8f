/** What may follow `://name:` and precede an `@` without being a password. */
const NOT_URL_PASSWORD = [
  String.raw`[<{*[]|\$[{(]|%\(`,
  String.raw`(?:\$[A-Z_][A-Z\d_]*|\$[a-z_]*(?:pass|password|pw|pwd|token)|%[A-Z_]+%|%[sd])[@/]`,
  "(?:password|pass|secret)@",
  String.raw`\d+[?#,]|(?:\d{1,5}|port|PORT)/`,
  // A Windows drive letter.
  "(?<=//[A-Za-z]:)/",
].join("|");

/**
 * Credentials in well-known formats. Where a pattern has a group, that is the context to keep.
 * Each starts with a fixed text and is bounded or cannot overlap itself, so a scan stays linear.
 */
const FORMATS: Record<string, RegExp> = {
  // The lookahead requires key material or a PEM field, so prose that mentions the delimiters is preserved.
  "private-key":
    /-----BEGIN [A-Z ]{0,24}PRIVATE KEY(?: BLOCK)?-----(?=(?:[^A-Za-z-]|(?<=\\)[rn]){0,80}(?:Proc-Type:|Version:|Comment:|MII|[A-Za-z0-9+/]{16}))(?:(?:[^-]|-(?!----)){0,20000}-----END [A-Z ]{0,40}-----|(?:(?:\s|\\[rn]){1,8}[A-Za-z0-9+/=]{16,}){1,400})/,
  "aws-access-key": /(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Za-z0-9])/,
  "aws-secret-key":
    /((?:aws_secret_access_key|AWS_SECRET_ACCESS_KEY|[Ss]ecretAccessKey)["']?\s{0,3}[=:]\s{0,3}["']?)[A-Za-z0-9/+]{40}/,
  "azure-key": /((?:AccountKey|SharedAccessKey)=)[A-Za-z0-9/+]{40,}={0,2}/,
  "github-token": /gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}/,
  "gitlab-token": /gl(?:pat|rt|dt|ptt)-[\w-]{20,}(?:\.\w+){0,4}/,
  "slack-token": /(?:xox[abeoprs]|xapp)-\d[A-Za-z0-9-]{9,}/,
  "slack-webhook": /(hooks\.slack\.com\/services\/)[\w/]{20,}/,
  "stripe-key": /[rs]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}/,
  "anthropic-key": /sk-ant-[\w-]{20,}/,
  "openai-key": /sk-(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}/,
  "google-key": /AIza[\w-]{35}|ya29\.[\w.-]{30,}|GOCSPX-[\w-]{24,}/,
  "harbor-code": /hb[irsk]_[\w-]{60,}/,
  "npm-token": /npm_[A-Za-z0-9]{36,}/,
  "pypi-token": /pypi-AgE[\w-]{40,}/,
  "sendgrid-key": /SG\.[\w-]{20,24}\.[\w-]{39,}/,
  "api-token":
    /(?:hf_|gsk_|xai-|pplx-|r8_|shpat_|shpss_|lin_api_|ntn_|sbp_|dop_v1_|dapi)[A-Za-z0-9]{32,}|(?:hvs\.|dckr_pat_|tskey-[a-z]{3,8}-)[\w-]{24,}/,
  "grafana-token": /glc_[A-Za-z0-9+/]{32,}={0,2}|glsa_[A-Za-z0-9]{32}_[A-Fa-f0-9]{8}/,
  "1password-token": /ops_ey[A-Za-z0-9+/]{100,}={0,2}/,
  "vercel-token": /vc[aikpr]_[A-Za-z0-9]{20,}/,
  "figma-token": /figd_[\w-]{40,}/,
  "cloudflare-token": /cf(?:k|ut|at)_[A-Za-z0-9]{48}/,
  // The header excludes a second `eyJ` prefix, or each occurrence would rescan the same text.
  jwt: /eyJ(?<=(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{2})eyJ)(?:(?![_-]eyJ)[\w-]){8,2000}\.eyJ[\w-]{8,20000}\.[\w-]{8,}/,
  "bearer-token":
    /((?:[Bb]earer|[Aa]uthorization["']?: {0,2}["']?(?:[Bb]asic|[Tt]oken)) {1,2})(?=[\w.~+/-]{0,200}\d|[\w+/]{12,200}=|(?:[\w+/]{0,8}[a-z][A-Z]){4})[\w.~+/-]{12,}=*/,
  "url-password": new RegExp(
    String.raw`(://[^\s:/@[]{0,100}:)(?!${NOT_URL_PASSWORD})(?:[^\s/"'<>]{1,200}|[^\s"'<>@]{1,200})(?=@[\w[])`,
  ),
};

// Matches at a word boundary, or directly after an escaped line break or a percent-encoded byte.
const AT_WORD_START = String.raw`(?:(?<![A-Za-z0-9])|(?![A-Za-z0-9])|(?<=\\[nrt]|%[0-9A-F]{2}))`;
/** A single-pass prefilter that rejects most text. */
const ANY_FORMAT = new RegExp(
  Object.values(FORMATS)
    .map(({ source }) => source)
    .join("|"),
);

export interface RedactionResult {
  text: string;
  /** The kind of each credential that was replaced. */
  redactedKinds: string[];
}

export function redactFormats(original: string): RedactionResult {
  const redactedKinds: string[] = [];
  if (!ANY_FORMAT.test(original)) return { text: original, redactedKinds };
  let text = original;
  for (const [kind, { source }] of Object.entries(FORMATS)) {
    text = text.replace(new RegExp(`${AT_WORD_START}(?:${source})`, "g"), (_, context) => {
      redactedKinds.push(kind);
      return `${typeof context === "string" ? context : ""}[REDACTED:${kind}]`;
    });
  }
  return { text, redactedKinds };
}
