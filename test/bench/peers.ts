import { execSync } from "node:child_process";
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { basename, join } from "node:path";
import { logProgress } from "./report.ts";

export const PEER_VERSIONS = {
  "@ai-devkit/memory": "0.20.1",
  "@automerge/automerge-repo": "2.5.6",
  "@automerge/automerge-repo-network-websocket": "2.5.6",
  "@automerge/automerge-repo-storage-nodefs": "2.5.6",
  "@modelcontextprotocol/server-memory": "2026.8.31",
  "better-sqlite3": "13.2.0",
};

const MANIFEST = JSON.stringify({
  private: true,
  dependencies: PEER_VERSIONS,
  allowScripts: { "better-sqlite3": true },
});

function installPeers(): string {
  const { username, uid } = userInfo();
  // Resolves symlinks, because a peer starts its server only if argv equals its resolved module path.
  const name = `harbor-bench-peers-${username}-abi${process.versions.modules}`;
  const directory = join(realpathSync(tmpdir()), name);
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  if (uid >= 0 && statSync(directory).uid !== uid) {
    throw new Error(`${directory} is owned by another user; set TMPDIR to a directory that you own`);
  }

  const installedManifestFile = join(directory, "installed.json");
  if (!existsSync(installedManifestFile) || readFileSync(installedManifestFile, "utf8") !== MANIFEST) {
    logProgress(`installing the peers in ${directory}; compiling SQLite can take a few minutes`);
    writeFileSync(join(directory, "package.json"), MANIFEST);
    // `--prefix .` overrides this project's prefix, which "npm run" exports.
    execSync("npm install --prefix . --no-audit --no-fund", {
      cwd: directory,
      stdio: ["ignore", 2, 2],
    });
    writeFileSync(installedManifestFile, MANIFEST);
  }
  return directory;
}

/** Returns the directory of the package `name`, which is installed outside the project on first use. */
export function getPeerDirectory(name: keyof typeof PEER_VERSIONS): string {
  return join(installPeers(), "node_modules", name);
}

/** Copies `script` to the peers' install directory, where it can import them, and returns the new path. */
export function copyToPeersDirectory(script: string): string {
  const copy = join(installPeers(), basename(script));
  copyFileSync(script, copy);
  return copy;
}
