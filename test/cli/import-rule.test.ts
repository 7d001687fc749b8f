import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createTempDirectory, writeFile } from "../support/directories.ts";

const ROOT = path.resolve(import.meta.dirname, "../..");

const FORBIDDEN = {
  "schemas/a.ts": "../src/storage/log/index.ts",
  "schemas/b.ts": "node:fs",
  "projections/a.ts": "../src/storage/log/index.ts",
  "projections/notes/a.ts": "node:fs/promises",
  "projections/b.ts": "nanoid/non-secure",
  "src/index.ts": "./workflows/evals/gate/gate.ts",
  "src/memory/notes/a.ts": "../graph/link.ts",
  "src/memory/notes/b.ts": "../../../cli/main.ts",
  "src/memory/notes/d.ts": "../../index.ts",
  "src/admin/cloud/a.ts": "../../workflows/evals/gate/index.ts",
  "src/storage/log/a.ts": "../results/index.ts",
  "src/storage/views/a.ts": "../../../projections/notes/index.ts",
  "src/workflows/evals/gate/a.ts": "../../../memory/notes/recall.ts",
  "src/workflows/evals/gate/b.ts": "../../runs/loop.ts",
  "src/platform/filesystem/a.ts": "../text/index.ts",
  "src/sync/protocol/a.ts": "../../../schemas/memory.ts",
  "src/core/client-session/a.ts": "zod",
  "src/plugins/openclaw/a.ts": "../../platform/home.ts",
  "sync-server/a.ts": "../schemas/memory.ts",
  "cli/b.ts": "../sync-server/store/files.ts",
  "cli/c.ts": "../src/workflows/evals/gate/gate.ts",
  "cli/a.ts": "../projections/notes/index.ts",
  "cli/commands/a.ts": "../../src/memory/notes/recall.ts",
};

const LAYERS = ["platform", "storage", "core", "sync", "memory", "tools", "workflows", "admin", "app"];
for (const [index, layer] of LAYERS.entries())
  for (const higher of LAYERS.slice(index + 1))
    FORBIDDEN[`src/${layer}/module/${higher}.ts`] = `../../${higher}/module/index.ts`;

test("the linter refuses each import that crosses a boundary", () => {
  const directory = createTempDirectory();
  fs.copyFileSync(path.join(ROOT, "biome.json"), path.join(directory, "biome.json"));
  for (const [file, target] of Object.entries(FORBIDDEN))
    writeFile(directory, file, `import { a } from "${target}";\nexport const b = a;\n`);
  const biome = path.join(ROOT, "node_modules/@biomejs/biome/bin/biome");
  const { stdout } = spawnSync(
    process.execPath,
    [biome, "lint", "--vcs-enabled=false", "--reporter=github", "--max-diagnostics=none"],
    { cwd: directory, encoding: "utf8" },
  );
  const refused = [...stdout.matchAll(/noRestrictedImports,file=([^,]+)/g)].map(([, file]) =>
    path.relative(directory, path.resolve(directory, file)),
  );
  expect([...new Set(refused)].sort()).toEqual(Object.keys(FORBIDDEN).map(path.normalize).sort());
});
