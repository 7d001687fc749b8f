import fs from "node:fs";
import path from "node:path";
import { onTestFinished, vi } from "vitest";
import { createTempDirectory, listFilesRecursively, writeFile } from "./directories.ts";
import { openTestLibrary } from "./harbor.ts";

/** Creates a user home directory containing `files`, and sets HOME to it until the test ends. */
export async function createUserHome(files = {}) {
  const directory = path.join(createTempDirectory(), "o'brien $HOME");
  fs.mkdirSync(directory);
  vi.stubEnv("HOME", directory);
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const [name, content] of Object.entries(files)) writeFile(directory, name, content);
  const readUserFile = (name) => fs.readFileSync(path.join(directory, name), "utf8");
  return {
    directory,
    harbor: await openTestLibrary(),
    launcher: path.join(directory, ".local/share/harbor/harbor"),
    read: readUserFile,
    json: (name) => JSON.parse(readUserFile(name)),
    files: () =>
      Object.fromEntries(
        listFilesRecursively(directory)
          .map((file) => path.relative(directory, file))
          .map((name) => [name, readUserFile(name)]),
      ),
  };
}
