/** The hosts that a credential is bound to, and the header that carries it. */
import { HarborError } from "../../schemas/envelope.ts";
import { quoteValue } from "./text/index.ts";

const HOST = /^(\*\.)?(\[[0-9a-f:.]+\]|[^\s/:@?#*[\]\\]+)(?::(\d{1,5}))?$/i;
const SCHEME = /^([\w!#$%&'*+.^`|~-]+)\s*(?::\s*([ -~]*))?$/;

/** Normalizes `text` to `host`, `host:port` or `*.domain`, as the URL parser does. A URL yields its host. */
export function parseHost(text: string, field = "host"): string {
  const [, wildcard = "", name, port] =
    HOST.exec(text.trim().replace(/^https?:\/\/([^/?#]*).*$/i, "$1")) ?? [];
  const url = name && URL.parse(`http://${name}`);
  if (!url || Number(port) > 65_535 || (wildcard && !url.hostname.includes(".")))
    throw new HarborError(
      "invalid_input",
      `${field}: ${quoteValue(text)} is not a host such as api.example.com or localhost:8080`,
    );
  return `${wildcard}${url.hostname.replace(/\.$/, "")}${port ? `:${Number(port)}` : ""}`;
}

/** Whether `url` matches one of `hosts`. A host without a port matches every port. */
export function isBoundHost(hosts: string[], url: URL): boolean {
  const hostname = url.hostname.replace(/\.$/, "");
  const effectivePort = url.port || (url.protocol === "https:" ? "443" : "80");
  return hosts.some((host) => {
    const [, wildcard, name, port = effectivePort] = HOST.exec(host) ?? [];
    return port === effectivePort && (wildcard ? hostname.endsWith(`.${name}`) : hostname === name);
  });
}

/** Returns the header's name and value. For Basic, a `secret` of the form `user:password` is base64-encoded. */
export function buildAuthHeader(scheme: string, secret: string): [string, string] {
  const [, name, prefix = ""] = SCHEME.exec(scheme.trim()) ?? [];
  if (!name)
    throw new HarborError(
      "invalid_input",
      'auth_header must be a header name with an optional prefix, such as "Authorization: Bearer" or "X-API-Key"',
    );
  const isPlainBasic = /^basic$/i.test(prefix) && secret.includes(":");
  const value = isPlainBasic ? Buffer.from(secret).toString("base64") : secret;
  if (!/^[ -~]*$/.test(value))
    throw new HarborError(
      "invalid_input",
      "The secret contains line breaks or other characters that are invalid in an HTTP header",
    );
  return [name, /^$|=$/.test(prefix) ? prefix + value : `${prefix} ${value}`];
}
