const URL_FORM = /^(?!file:)[a-z][a-z+]*:\/\/(?:[^/]*@)?([^/:@]+)(?::\d*)?\/(.+)$/i;
const SCP_FORM = /^(?:[^/@\s]+@)?([^/:@\s]{2,}):(?!\/\/)(.+)$/;

/** Each maps one form of a hosting service's addresses to its canonical form. Applied in order. */
const REWRITES: [pattern: RegExp, replacement: string][] = [
  // An SSH alias by the usual convention, such as github.com-work.
  [/^([^/]+\.(?:com|org|net|io))[-_][\w-]+\//, "$1/"],
  [/^altssh\./, ""],
  // Azure DevOps: SSH, the visualstudio.com hosts, and a repository that is named after its project.
  [/^(?:dev\.azure|vs-ssh\.visualstudio)\.com\/v3\/([^/]+\/[^/]+)\/([^/]+)$/, "dev.azure.com/$1/_git/$2"],
  [/^([^./]+)\.visualstudio\.com\/(?:defaultcollection\/)?/, "dev.azure.com/$1/"],
  [/^(dev\.azure\.com\/[^/]+)\/_git\/([^/]+)$/, "$1/$2/_git/$2"],
  // Bitbucket Server serves HTTPS under /scm, after an optional context path. On GitLab that is a group.
  [/^(?![^/]*gitlab)([^/]+)\/(?:(?:bitbucket|stash|git)\/)?scm\/([^/]+\/[^/]+)$/, "$1/$2"],
];

/**
 * Returns `host/path` without the user, password or port, which is the name that release 0.1.0 stored.
 * Returns undefined for a local path, which is not portable between devices.
 */
export function parseRemote(remote: string): string | undefined {
  // A remote helper's prefix would make the whole address, password included, look like a path.
  const address = remote.replace(/^[\w+.-]+::/, "");
  const [, host, path] = URL_FORM.exec(address) ?? SCP_FORM.exec(address) ?? [];
  if (!host || !path) return undefined;
  const repository = path.replace(/[?#].*$/, "").replace(/^\/+|(?:\/?\.git)?\/*$/gi, "");
  return `${host.replace(/^(?:www|ssh)\./i, "")}/${repository}`.toLowerCase();
}

/** Maps the result of `parseRemote` to the one name that all of a repository's addresses share. */
export function canonicalizeName(name: string): string {
  return REWRITES.reduce((result, [pattern, replacement]) => result.replace(pattern, replacement), name);
}

/** Returns the project name for a network remote, or undefined for a local path. */
export function normalizeRemote(remote: string): string | undefined {
  const name = parseRemote(remote);
  return name && canonicalizeName(name);
}

/** Returns the host as written, if the remote uses SSH. */
export function getSshHost(remote: string): string | undefined {
  const form = /^(?:git\+)?ssh:\/\//i.test(remote) ? URL_FORM : SCP_FORM;
  return form.exec(remote)?.[1];
}
