import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createTempDirectory, listFilesRecursively } from "../support/directories.ts";
import { HARBOR } from "../support/harbor.ts";
import { openTestStorage } from "../support/storage.ts";

/** File permissions do not apply to root, so root runs the command as the user nobody. */
const USER = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : {};

test.skipIf(process.platform === "win32")(
  "a read-only home allows reads, and the write error suggests the MCP tool",
  async () => {
    const directory = createTempDirectory();
    const { home, write } = openTestStorage(path.join(directory, "home"));
    await write("mem_a");
    // That user may have no access to the checkout.
    fs.cpSync(path.dirname(HARBOR), path.join(directory, "dist"), {
      recursive: true,
      filter: (file) => !/[/\\](cache|types)$/.test(file),
    });
    fs.copyFileSync(path.join(HARBOR, "../../package.json"), path.join(directory, "package.json"));
    execFileSync("chmod", ["-R", "a=rX", directory]);
    onTestFinished(() => void execFileSync("chmod", ["-R", "u+w", directory]));
    const files = listFilesRecursively(home);
    const runReadOnlyCli = (...args) => {
      const { status, stdout, stderr } = spawnSync(process.execPath, ["dist/harbor.cjs", "--json", ...args], {
        ...USER,
        cwd: directory,
        env: { ...process.env, HARBOR_HOME: home },
        encoding: "utf8",
      });
      return { status, stderr, ...JSON.parse(stdout) };
    };

    expect(runReadOnlyCli("recall", "text")).toMatchObject({
      status: 0,
      stderr: "",
      data: [{ id: "mem_a" }],
    });
    expect(runReadOnlyCli("remember", "topic", "note")).toMatchObject({
      status: 1,
      errors: [{ code: "read_only", hint: expect.stringContaining("harbor_remember") }],
    });
    expect(listFilesRecursively(home)).toEqual(files);
  },
);
