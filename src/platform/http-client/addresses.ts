/** Restricts the addresses that a request may connect to. The DNS resolver is injected. */
import ipaddr from "ipaddr.js";
import { HarborError } from "../../../schemas/envelope.ts";

interface Address {
  address: string;
  family: number;
}

type Resolver = (hostname: string) => Promise<Address[]>;

function getAddressRange(address: string): string {
  const parsed = ipaddr.process(address.replace(/%.*/, ""));
  // NAT64 forwards these addresses to the IPv4 address in their last four bytes.
  if (parsed.range() === "rfc6052") return ipaddr.fromByteArray(parsed.toByteArray().slice(12)).range();
  const isGlobal = parsed.kind() === "ipv4" || parsed.match(ipaddr.parseCIDR("2000::/3"));
  return parsed.range() === "unicast" && !isGlobal ? "reserved" : parsed.range();
}

const stripBrackets = (hostname: string): string => hostname.replace(/^\[|\]$/g, "");

export const isLoopback = ({ hostname }: URL): boolean =>
  hostname === "localhost" ||
  (ipaddr.isValid(stripBrackets(hostname)) && getAddressRange(stripBrackets(hostname)) === "loopback");

export class AddressPolicy {
  readonly #resolveHostname: Resolver;
  /** Whether the user bound or allowed the host. */
  readonly #isTrusted: (url: URL) => Promise<boolean>;
  /** Whether `resolveAddresses` has returned a non-public address. */
  hasResolvedPrivateAddress = false;

  constructor(resolve: Resolver, isTrusted: (url: URL) => Promise<boolean>) {
    this.#resolveHostname = resolve;
    this.#isTrusted = isTrusted;
  }

  /** Returns the validated addresses of `url`. Connect only to these: a second lookup permits DNS rebinding. */
  async resolveAddresses(url: URL): Promise<Address[]> {
    const name = stripBrackets(url.hostname);
    const addresses = ipaddr.isValid(name)
      ? [{ address: name, family: name.includes(":") ? 6 : 4 }]
      : await this.#resolveHostname(name);
    const ranges = addresses.map(({ address }) => getAddressRange(address));
    if (isLoopback(url) && ranges.some((range) => range !== "loopback"))
      throw new HarborError("refused", `url: ${url.hostname} resolves to a non-loopback address`);
    if (ranges.every((range) => range === "unicast")) return addresses;
    if (!(await this.#isTrusted(url)))
      throw new HarborError(
        "refused",
        `url: ${url.host} resolves to a private or link-local address`,
        `The user can allow it by starting Harbor with --allow-host ${url.host}, or bind a credential to it.`,
      );
    this.hasResolvedPrivateAddress = true;
    return addresses;
  }
}
