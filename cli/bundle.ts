/**
 * Loads the CLI bundle with a V8 bytecode cache per verb, because compilation would dominate a short command.
 * Bytecode is executable, so the cache is stored beside the program and never in a home, which may be
 * copied from another machine or writable from a sandbox.
 */
import fs from "node:fs";
import path from "node:path";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";

declare const BUILD_ID: string;

const CACHE_PREFIX = `${BUILD_ID}-${process.version}-${process.arch}-`;

type Program = typeof import("./main.ts");

/** V8 does not validate cached data, so the last four bytes of `file` are a CRC-32. */
function readCache(file: string): Buffer | undefined {
  try {
    const bytes = fs.readFileSync(file);
    const code = bytes.subarray(0, -4);
    return crc32(code) === bytes.readUInt32LE(code.length) ? code : undefined;
  } catch {
    return undefined;
  }
}

function writeCache(file: string, verb: string, compiled: Script): void {
  try {
    const directory = path.dirname(file);
    fs.mkdirSync(directory, { recursive: true });
    // Removes this verb's caches for other builds and Node versions.
    for (const name of fs.globSync(`*-${process.arch}-${verb}.v8`, { cwd: directory }))
      fs.rmSync(path.join(directory, name), { force: true });
    const code = compiled.createCachedData();
    const checksum = Buffer.alloc(4);
    checksum.writeUInt32LE(crc32(code));
    fs.writeFileSync(file, Buffer.concat([code, checksum]));
  } catch {
    // A read-only installation runs without a cache.
  }
}

/** Call `saveBytecode` after a successful run, when the verb's lazy functions have been compiled. */
export function loadBundle(verb: string, isBulk: boolean): { program: Program; saveBytecode(): void } {
  // V8 starts optimizing WebAssembly early, which outlasts most commands and delays a server's first
  // responses. Only bulk commands benefit.
  if (!isBulk) {
    // The bytecode of Node's built-in modules is valid only under the default flags, so load them first.
    for (const name of ["node:crypto", "node:child_process"]) require(name);
    setFlagsFromString("--wasm-tiering-budget=2000000000 --wasm-lazy-validation");
  }

  const bundle = path.join(__dirname, "cli.cjs");
  const file = path.join(__dirname, "cache", `${CACHE_PREFIX}${verb}.v8`);
  const cachedData = readCache(file);
  // The build escapes every non-ASCII character.
  const source = `(function (module, require, __filename, __dirname) {${fs.readFileSync(bundle, "latin1")}\n})`;
  const script = new Script(source, { filename: bundle, cachedData });
  const loaded = { exports: {} as Program };
  script.runInThisContext()(loaded, require, bundle, __dirname);
  return {
    program: loaded.exports,
    saveBytecode() {
      if (!cachedData || script.cachedDataRejected) writeCache(file, verb, script);
    },
  };
}
