/** Environment variables that programs need to locate tools, settings and proxies. None is a credential. */
const STANDARD_VARIABLES = new RegExp(
  `^(${[
    "PATH|PATHEXT|HOME|USER|LOGNAME|SHELL|TERM|TZ|LANG|LANGUAGE|LC_\\w+|TMPDIR|TEMP|TMP|CI|XDG_\\w+",
    "SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|USERPROFILE|USERNAME|(LOCAL)?APPDATA|PROGRAMDATA|PROGRAMFILES.*",
    "(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|GIT_CONFIG_(GLOBAL|NOSYSTEM)",
    "(JAVA|CARGO|RUSTUP|VOLTA|PNPM|ANDROID)_HOME|GO(PATH|ROOT|CACHE|MODCACHE)|NVM_DIR|PYENV_ROOT",
    "VIRTUAL_ENV|CONDA_PREFIX",
  ].join("|")})$`,
  "i",
);

/** Disables Harbor's hooks in a child agent, whose prompt must contain only what Harbor gives it. */
export const HOOKS_OFF_ENV = { HARBOR_HOOKS: "off" };

/** Returns the standard variables, `names` and those matching `pattern`. `HARBOR_*` variables are always excluded. */
export function getInheritedEnvironment(names: string[] = [], pattern?: RegExp): Record<string, string> {
  const isPassed = (name: string) =>
    !/^HARBOR_/i.test(name) && (STANDARD_VARIABLES.test(name) || names.includes(name) || pattern?.test(name));
  return Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) =>
      value !== undefined && isPassed(name) ? [[name, value]] : [],
    ),
  );
}
