/**
 * A segment as an Automerge document: a root map from names to bytes. Every change has a new actor
 * and no dependencies, so a lost file never blocks later ones. WebAssembly memory never shrinks,
 * so each function frees its document before it returns.
 */
import * as Automerge from "@automerge/automerge";

export type Entries = Iterable<readonly [string, Uint8Array]>;
type Root = Record<string, unknown>;

/** Disposing the result frees the document's WebAssembly memory. */
function loadDocument(files: Uint8Array[]): Disposable & { document: Automerge.Doc<Root> } {
  const document = Automerge.load<Root>(Buffer.concat(files));
  return { document, [Symbol.dispose]: () => Automerge.free(document) };
}

/** Forking this document yields a new actor at half the cost of `Automerge.init`. */
let emptyDocument: ReturnType<typeof Automerge.getBackend> | undefined;

export function encodeChange(entries: Entries): Uint8Array {
  emptyDocument ??= Automerge.getBackend(Automerge.init());
  const document = emptyDocument.fork();
  try {
    // One batch costs less than half as much as one `put` per entry.
    document.initRootFromHydrate(Object.fromEntries(entries));
    document.commit(undefined, 0);
    return document.saveIncremental();
  } finally {
    document.free();
  }
}

export function decodeEntries(files: Uint8Array[]): [string, Uint8Array][] {
  using loaded = loadDocument(files);
  return Object.entries(loaded.document).flatMap(([name, value]): [string, Uint8Array][] =>
    value instanceof Uint8Array ? [[name, value]] : [],
  );
}

export function mergeFiles(files: Uint8Array[]): { bytes: Uint8Array; entries: number } {
  using loaded = loadDocument(files);
  return { bytes: Automerge.save(loaded.document), entries: Object.keys(loaded.document).length };
}

/**
 * Returns every value that `files` put, including conflicting ones. Returns undefined if they fail to
 * load, or contain a deletion, an overwrite, a value other than bytes, or a change with dependencies.
 */
export function decodeAdditions(files: Uint8Array[]): [string, Uint8Array][] | undefined {
  try {
    using loaded = loadDocument(files);
    const { document } = loaded;
    const changes = Automerge.getChangesMetaSince(document, []);
    if (changes.some(({ deps, seq }) => deps.length > 0 || seq !== 1)) return undefined;
    const operationCount = changes.reduce((sum, { startOp, maxOp }) => sum + maxOp - startOp + 1, 0);
    let values = Object.entries(document);
    if (values.length < operationCount) {
      values = values.flatMap(([name, value]) =>
        Object.values(Automerge.getConflicts(document, name) ?? { value }).map(
          (conflictValue): [string, unknown] => [name, conflictValue],
        ),
      );
    }
    const additions = values.filter((pair): pair is [string, Uint8Array] => pair[1] instanceof Uint8Array);
    return additions.length === operationCount ? additions : undefined;
  } catch {
    return undefined;
  }
}

/** Returns each change in `files` as its original chunk. */
export function decodeCommits(files: Uint8Array[]): Uint8Array[] {
  using loaded = loadDocument(files);
  return Automerge.getAllChanges(loaded.document);
}
