/** Builds `dist/`. A global install from Git omits the dev dependencies, so they are installed first if missing. */
import { execFileSync, execSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

const { resolve } = createRequire(import.meta.url);
process.chdir(import.meta.dirname);

if (!fs.existsSync("node_modules/typescript")) {
  execSync("npm ci --global=false --prefix . --ignore-scripts --include=dev", { stdio: ["ignore", 2, 2] });
}
const { build } = await import("esbuild");

const commonOptions = { bundle: true, platform: "node", target: "node26", logLevel: "warning" };

// A single-file bundle starts several times faster than a tree of modules.
const buildProgram = (entry, name, options = {}) =>
  build({
    ...commonOptions,
    entryPoints: [entry],
    outfile: `dist/${name}.cjs`,
    format: "cjs",
    minify: true,
    legalComments: "none",
    metafile: true,
    // A native addon, and large packages that few commands use but every start would parse.
    external: ["@napi-rs/keyring", "undici", "esbuild", "pg", "hono", "@hono/node-server"],
    // A script compiled with vm.Script cannot call import(), so esbuild converts those calls to require.
    supported: { "dynamic-import": false },
    mainFields: ["module", "main"],
    // Its Node entry loads an optional native addon, which costs more at start than it saves.
    alias: { msgpackr: path.join(path.dirname(resolve("msgpackr")), "../index.js") },
    define: { "import.meta.url": "__filename" },
    ...options,
  });

const browserOptions = {
  bundle: true,
  format: "esm",
  target: ["chrome123", "firefox121", "safari17.5"],
  minify: true,
  legalComments: "none",
  metafile: true,
  logLevel: "warning",
};

// Each lazy import of a page becomes a separate chunk.
const buildWebApp = () =>
  build({
    ...browserOptions,
    entryPoints: ["src/web/main.tsx", "src/web/icon.svg"],
    outdir: "dist/web/assets",
    splitting: true,
    loader: { ".svg": "copy" },
  });

/** Builds one self-contained file, because a card's frame has no network access. */
async function buildCard(name) {
  const result = await build({
    ...browserOptions,
    entryPoints: [`src/web/${name}/card.tsx`],
    outdir: "dist",
    write: false,
  });
  const [script, style] = [".js", ".css"].map(
    (extension) => result.outputFiles.find((file) => file.path.endsWith(extension)).text,
  );
  fs.mkdirSync("dist/cards", { recursive: true });
  fs.writeFileSync(
    `dist/cards/${name}.html`,
    `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Harbor</title>
<style>body{margin:0}${style}</style><script type="module">${script.replaceAll("<!--", "\\x3c!--")}</script>`,
  );
  return result;
}

/** Returns the license text of each bundled package. */
function listLicenses(results) {
  const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const directories = new Set(
    inputs.flatMap((file) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []),
  );
  return [...directories].sort().map((directory) => {
    const { name, version, license } = JSON.parse(fs.readFileSync(`${directory}/package.json`, "utf8"));
    const file = fs.readdirSync(directory).find((entry) => /^licen[cs]e/i.test(entry));
    return `${name} ${version} (${license})\n\n${file ? fs.readFileSync(`${directory}/${file}`, "utf8") : ""}`;
  });
}

fs.rmSync("dist", { recursive: true, force: true });
const programs = await Promise.all([
  buildProgram("cli/main.ts", "cli"),
  buildProgram("src/storage/maintenance/main.ts", "upkeep"),
  buildProgram("src/storage/maintenance/side-worker.ts", "side-worker"),
  buildProgram("src/memory/sql/worker.ts", "sql-worker"),
  buildProgram("src/sync/engine/main.ts", "sync"),
  buildProgram("src/tools/builtin-connectors/main.ts", "builtin"),
  buildProgram("src/sync/protocol/reconcile-worker.ts", "reconcile-worker"),
  buildWebApp(),
  buildCard("farm"),
]);
fs.copyFileSync("src/web/index.html", "dist/web/index.html");
// esbuild does not escape regular expressions, and one non-Latin-1 character triples the file's read time.
const cli = fs
  .readFileSync("dist/cli.cjs", "utf8")
  .replace(/[\x80-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
fs.writeFileSync("dist/cli.cjs", cli);
const id = createHash("sha256").update(cli).digest("hex").slice(0, 12);
const manifest = execFileSync(process.execPath, ["cli/manifest.ts"], { encoding: "utf8" });
fs.writeFileSync("dist/manifest.json", manifest);
const bulkByVerb = Object.entries(JSON.parse(manifest).verbs).map(([verb, { isBulk }]) => [verb, isBulk]);
await buildProgram("cli/launch.ts", "harbor", {
  banner: { js: "#!/usr/bin/env node" },
  define: { BUILD_ID: `"${id}"`, BULK_BY_VERB: JSON.stringify(Object.fromEntries(bulkByVerb)) },
});
fs.chmodSync("dist/harbor.cjs", 0o755);
const { dependencies, optionalDependencies } = JSON.parse(fs.readFileSync("package.json", "utf8"));

/** Builds ES modules that load the runtime dependencies from `node_modules` and contain every other package. */
const buildModules = (entryPoints, outdir, options = {}) =>
  build({
    ...commonOptions,
    entryPoints,
    outdir,
    format: "esm",
    splitting: true,
    metafile: true,
    // Ink imports the last one only in development.
    external: [...Object.keys({ ...dependencies, ...optionalDependencies }), "react-devtools-core"],
    ...options,
  });

const modules = await Promise.all([
  // Ink awaits at the top level, so the dashboard is an ES module beside the library.
  buildModules({ index: "src/index.ts", dashboard: "cli/dashboard/main.ts" }, "dist", {
    // Bundled CommonJS packages call require for Node's modules.
    banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
    define: { "process.env.NODE_ENV": '"production"', "process.env.DEV": '"false"' },
    minifySyntax: true,
  }),
  buildModules(["src/tools/connector-sdk/index.ts"], "dist/sdk"),
]);
fs.writeFileSync("dist/builtin.json", execFileSync(process.execPath, ["dist/builtin.cjs"]));

// Both libraries load their WebAssembly from the directory of the bundle.
const automerge = path.join(
  path.dirname(resolve("@automerge/automerge")),
  "../mjs/wasm_bindgen_output/nodejs",
);
fs.copyFileSync(path.join(automerge, "automerge_wasm_bg.wasm"), "dist/automerge_wasm_bg.wasm");
fs.copyFileSync(resolve("sql.js/dist/sql-wasm.wasm"), "dist/sql-wasm.wasm");
fs.writeFileSync(
  "dist/THIRD-PARTY-LICENSES.txt",
  listLicenses([...programs, ...modules]).join(`\n${"-".repeat(80)}\n`),
);

execSync(`"${process.execPath}" node_modules/typescript/bin/tsc --noCheck`, { stdio: ["ignore", 2, 2] });
