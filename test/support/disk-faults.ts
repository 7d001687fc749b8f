import fs from "node:fs";
import path from "node:path";

const INTERCEPTED_CALLS =
  "open close read write readFile writeFile appendFile fsync rename link mkdir readdir rm stat"
    .split(" ")
    .map((name) => `${name}Sync`);

/** Runs `action` with `interceptor(name, args, original)` replacing each outermost synchronous `fs` call. */
export async function withFsInterceptor(interceptor, action) {
  const originals = INTERCEPTED_CALLS.map((name) => [name, fs[name]]);
  let isNestedCall = false;
  for (const [name, original] of originals) {
    fs[name] = (...args) => {
      if (isNestedCall) return original(...args);
      isNestedCall = true;
      try {
        return interceptor(name, args, original);
      } finally {
        isNestedCall = false;
      }
    };
  }
  try {
    return await action();
  } finally {
    Object.assign(fs, Object.fromEntries(originals));
  }
}

export const createSystemError = (code) => Object.assign(new Error(`${code}: injected`), { code });

/** Runs `action` and fails `fs` call number `callNumber`. A "short write" stores half its bytes, then throws ENOSPC. */
export async function injectFault(callNumber, fault, action) {
  let callCount = 0;
  const interceptor = (name, args, original) => {
    const isWrite = /^(write|append)File/.test(name);
    if ((fault === "short write" && !isWrite) || ++callCount !== callNumber) return original(...args);
    if (name === "closeSync") original(...args);
    if (fault !== "short write") throw createSystemError(fault);
    original(args[0], args[1].slice(0, args[1].length >> 1), args[2]);
    throw createSystemError("ENOSPC");
  };
  const error = await withFsInterceptor(interceptor, action).then(
    () => undefined,
    (thrown) => thrown,
  );
  return { error, wasReached: callCount >= callNumber };
}

/** Models the state of `root` after power loss: each file and directory listing as of its last fsync. */
export class SimulatedDisk {
  readonly root;
  #contentsByInode = new Map();
  #pathsByDescriptor = new Map();
  #openDescriptors = [];

  constructor(root) {
    this.root = root;
  }

  /** The interceptor to pass to `withFsInterceptor`. */
  interceptCall = (name, args, original) => {
    const result = original(...args);
    if (name === "openSync") this.#pathsByDescriptor.set(result, args[0]);
    if (name === "fsyncSync") this.#recordFsync(this.#pathsByDescriptor.get(args[0]));
    return result;
  };

  /** Writes the state to `target`. If `persistsDeletions`, deletions need no fsync: the worst order for packing. */
  writeCrashState(target, persistsDeletions, source = this.root, inode = fs.statSync(source).ino) {
    for (const entry of this.#contentsByInode.get(inode) ?? []) {
      const [from, to] = [source, target].map((directory) => path.join(directory, entry.name));
      if (persistsDeletions && !fs.existsSync(from)) continue;
      if (entry.isDirectory) {
        fs.mkdirSync(to);
        this.writeCrashState(to, persistsDeletions, from, entry.inode);
      } else fs.writeFileSync(to, this.#contentsByInode.get(entry.inode) ?? "");
    }
  }

  [Symbol.dispose]() {
    for (const fd of this.#openDescriptors) fs.closeSync(fd);
  }

  #recordFsync(target) {
    if (!target.startsWith(this.root)) return;
    const stat = fs.statSync(target);
    // An open descriptor prevents reuse of the inode number.
    this.#openDescriptors.push(fs.openSync(target, "r"));
    const readEntry = (name) => {
      const entry = fs.statSync(path.join(target, name));
      return { name, inode: entry.ino, isDirectory: entry.isDirectory() };
    };
    this.#contentsByInode.set(
      stat.ino,
      stat.isFile() ? fs.readFileSync(target) : fs.readdirSync(target).map(readEntry),
    );
  }
}
