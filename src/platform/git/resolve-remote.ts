/** Finds a repository's remote, and resolves the aliases that Git and SSH configuration define. */
import { execFile } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { queryGit } from "./git.ts";
import { getSshHost, normalizeRemote, parseRemote } from "./remote.ts";

export interface RemoteNames {
  name: string;
  /** The name before aliases are resolved and the address is canonicalized. */
  literalName: string;
}

const PUBLIC_HOSTS = ["github.com", "gitlab.com", "bitbucket.org", "dev.azure.com", "codeberg.org"];
const DOMAIN_NAME = /\.[a-z]+$/;

const getHost = (url: string): string => normalizeRemote(url)?.split("/")[0] ?? "";

/** A rewrite of a domain name usually selects a mirror or a tunnel, which other devices do not share. */
function chooseUrl(original: string, rewritten: string): string {
  const isAlias = !DOMAIN_NAME.test(getHost(original)) || PUBLIC_HOSTS.includes(getHost(rewritten));
  return isAlias ? rewritten : original;
}

/** `ssh -G` prints the effective configuration and opens no connection. */
async function resolveSshAlias(url: string): Promise<string> {
  const host = getSshHost(url);
  const configFile = path.join(os.homedir(), ".ssh", "config");
  if (!host || PUBLIC_HOSTS.includes(host) || !fs.existsSync(configFile)) return url;
  const output = await new Promise<string>((resolve) => {
    const options = { timeout: 5000, windowsHide: true };
    execFile("ssh", ["-G", "-F", configFile, "--", host], options, (_error, stdout) => resolve(stdout));
  });
  const hostname = /^hostname ([\w.-]+)\r?$/m.exec(output)?.[1];
  const repositoryPath = parseRemote(url)?.replace(/^[^/]+/, "");
  return hostname && repositoryPath ? chooseUrl(url, `ssh://${hostname}${repositoryPath}`) : url;
}

function resolveLocalPath(url: string, root: string): string {
  try {
    return fileURLToPath(url);
  } catch {
    return path.resolve(root, url);
  }
}

/** If the remote is a local directory, resolves that repository's remote, recursing up to `maxDepth` times. */
export async function resolveRemote(root: string, maxDepth = 3): Promise<RemoteNames | undefined> {
  const pattern = String.raw`^(remote\..*\.url|url\..*\.insteadof)$`;
  const settings = (await queryGit(root, "config", "--get-regexp", pattern)) ?? [];
  const remotes = settings.filter((entry) => entry.startsWith("remote."));
  const line = remotes.find((entry) => entry.startsWith("remote.origin.url ")) ?? remotes.sort()[0];
  const configuredUrl = line?.slice(line.indexOf(".url ") + 5);
  if (!configuredUrl) return undefined;

  const hasRewrites = settings.length > remotes.length;
  const expanded = hasRewrites
    ? await queryGit(root, "ls-remote", "--get-url", "--", configuredUrl)
    : undefined;
  const url = chooseUrl(configuredUrl, await resolveSshAlias(expanded?.[0] ?? configuredUrl));
  const name = normalizeRemote(url) ?? normalizeRemote(configuredUrl);
  if (name) return { name, literalName: parseRemote(configuredUrl) ?? name };
  const directory = resolveLocalPath(url, root);
  return maxDepth > 0 && fs.existsSync(directory) ? resolveRemote(directory, maxDepth - 1) : undefined;
}
