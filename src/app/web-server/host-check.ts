import { isIP } from "node:net";

/**
 * Returns whether the Host `header` names this server. A DNS rebinding attack sends the attacker's host
 * name, and cannot send an IP address. Any port is accepted, so that tunnels work.
 */
export function isOwnHost(header: string | undefined, listenHost: string): boolean {
  const [, bracketed, plain] = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?$/i.exec(header ?? "") ?? [];
  const name = (bracketed ?? plain)?.toLowerCase();
  return name !== undefined && (isIP(name) !== 0 || [listenHost.toLowerCase(), "localhost"].includes(name));
}
