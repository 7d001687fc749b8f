/**
 * Installs the pinned agent clients, and runs this directory's tests in a network namespace that has only a
 * loopback interface. `--all` adds the optional clients; other arguments go to Vitest.
 */
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { CLIENT_PACKAGES, getInstallDirectory } from "./support/versions.ts";

const ROOT = path.resolve(import.meta.dirname, "../..");
const NAMESPACE_FLAGS = [
  ...(process.getuid?.() === 0 ? [] : ["--map-root-user"]),
  "--net",
  "--pid",
  "--mount-proc",
  "--fork",
  "--kill-child",
];

function installClient(client) {
  const { name, version, isOptional } = CLIENT_PACKAGES[client];
  const directory = getInstallDirectory(client);
  const markerFile = path.join(directory, "installed");
  if (fs.existsSync(markerFile)) return;
  fs.mkdirSync(directory, { recursive: true });
  fs.writeFileSync(path.join(directory, "package.json"), JSON.stringify({ private: true }));
  const flags = [
    "--prefix",
    directory,
    "--no-audit",
    "--no-fund",
    ...(isOptional ? ["--ignore-scripts"] : []),
  ];
  execFileSync("npm", ["install", ...flags, `${name}@${version}`], { cwd: directory, stdio: "inherit" });
  fs.writeFileSync(markerFile, "");
}

if (spawnSync("unshare", [...NAMESPACE_FLAGS, "ip", "link", "set", "lo", "up"]).status !== 0) {
  console.error("The client tests need Linux namespaces, with the programs unshare and ip.");
  process.exit(process.env.CI === "true" ? 1 : 0);
}

const args = process.argv.slice(2);
const includesOptional = args.includes("--all");
for (const [client, { isOptional }] of Object.entries(CLIENT_PACKAGES))
  if (includesOptional || !isOptional) installClient(client);

const vitest = [
  process.execPath,
  "node_modules/vitest/vitest.mjs",
  "run",
  "--config",
  "test/clients/vitest.config.ts",
];
const { status } = spawnSync(
  "unshare",
  [
    ...NAMESPACE_FLAGS,
    "sh",
    "-c",
    'ip link set lo up && "$@"; exit $?',
    "sh",
    ...vitest,
    ...args.filter((arg) => arg !== "--all"),
  ],
  {
    cwd: ROOT,
    stdio: "inherit",
    env: { ...process.env, TEST_ALL_CLIENTS: includesOptional ? "1" : "" },
  },
);
process.exit(status ?? 1);
