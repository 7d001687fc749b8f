import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { HarborError } from "../../schemas/envelope.ts";
import { opaqueId } from "../../schemas/relay.ts";
import {
  createDirectory,
  createFileExclusively,
  fsyncDirectory,
  ignoreMissingFile,
  listDirectory,
  PidFile,
  removePath,
  writeFileAtomically,
} from "../../src/platform/filesystem/index.ts";
import { appendChunks, getSizeOnDisk, readChunks } from "./chunk-file.ts";
import {
  type AccountRecord,
  type AccountStore,
  type Chunk,
  getNextExpiry,
  requireFormat,
  STORE_FORMAT,
  type Store,
  type StoredDocument,
} from "./store.ts";

const RECORD_FILE = "account.json";
const PID_REFRESH_MS = 5000;
const IDLE_MS = 5 * 60_000;

const readTextFile = (...segments: string[]) =>
  ignoreMissingFile(() => fs.readFileSync(path.join(...segments), "utf8"));

/** Creates the file `name` with the content `initial` unless it exists, and returns its text. */
function readOrCreateFile(directory: string, name: string, initial: string): string {
  if (!fs.existsSync(path.join(directory, name)))
    createFileExclusively(directory, name, Buffer.from(initial));
  return readTextFile(directory, name)?.trim() ?? "";
}

class FileAccountStore implements AccountStore {
  readonly #account: string;
  readonly #expiries: Map<string, number>;
  /** Settles when the last queued callback for this account has finished. */
  lock: Promise<unknown> = Promise.resolve();
  usedAt = 0;
  #documents: Map<string, StoredDocument> | undefined;
  readonly #directory: string;
  readonly #aliasDirectory: string;

  constructor(root: string, account: string, expiries: Map<string, number>) {
    this.#account = account;
    this.#expiries = expiries;
    this.#directory = path.join(root, "accounts", account);
    this.#aliasDirectory = path.join(root, "signposts");
  }

  async readRecord(): Promise<AccountRecord | undefined> {
    const text = readTextFile(this.#directory, RECORD_FILE);
    // Another process removed the account.
    if (text === undefined) this.#documents = undefined;
    return this.#updateExpiry(text === undefined ? undefined : JSON.parse(text));
  }

  async saveRecord(record: AccountRecord): Promise<void> {
    createDirectory(this.#directory);
    writeFileAtomically(this.#directory, RECORD_FILE, Buffer.from(JSON.stringify(record)));
    this.#updateExpiry(record);
  }

  async deleteAccount(): Promise<void> {
    const name = (await this.readRecord())?.signpost;
    if (name && (await this.resolveAlias(name)) === this.#account)
      removePath(path.join(this.#aliasDirectory, name));
    removePath(path.join(this.#directory, RECORD_FILE));
    removePath(this.#directory);
    this.#documents = undefined;
  }

  async registerAlias(name: string): Promise<void> {
    readOrCreateFile(this.#aliasDirectory, name, this.#account);
  }

  async resolveAlias(name: string): Promise<string | undefined> {
    return readTextFile(this.#aliasDirectory, name);
  }

  async listDocuments(): Promise<StoredDocument[]> {
    return [...this.#getIndex().values()];
  }

  async findDocument(name: string): Promise<StoredDocument | undefined> {
    return this.#getIndex().get(name);
  }

  async getUsedBytes(): Promise<number> {
    return (await this.listDocuments()).reduce((sum, { bytes }) => sum + bytes, 0);
  }

  async readChunks(name: string, startIndex: number, maxBytes: number): Promise<Chunk[]> {
    const chunks = this.#loadChunks(name).slice(startIndex);
    let remainingBytes = maxBytes;
    return chunks.filter(({ bytes }) => {
      const fits = remainingBytes > 0;
      remainingBytes -= bytes.length;
      return fits;
    });
  }

  async appendChunks(name: string, chunks: Chunk[]): Promise<void> {
    const end = this.#getIndex().get(name)?.bytes ?? 0;
    appendChunks(path.join(this.#directory, `${name}.chunks`), end, chunks);
    if (end === 0) fsyncDirectory(this.#directory);
    this.#getIndex().set(name, {
      name,
      head: chunks.at(-1)?.position ?? "",
      bytes: end + getSizeOnDisk(chunks),
      retired: false,
    });
  }

  async deleteDocument(name: string, shouldRetire: boolean): Promise<void> {
    if (shouldRetire) writeFileAtomically(this.#directory, `${name}.retired`, new Uint8Array());
    removePath(path.join(this.#directory, `${name}.chunks`));
    if (shouldRetire) this.#getIndex().set(name, { name, head: "", bytes: 0, retired: true });
    else this.#getIndex().delete(name);
  }

  #updateExpiry(record: AccountRecord | undefined): AccountRecord | undefined {
    const expiryTime = record && getNextExpiry(record);
    if (expiryTime === undefined) this.#expiries.delete(this.#account);
    else this.#expiries.set(this.#account, expiryTime);
    return record;
  }

  /** Every read also updates the index, so that later corruption is detected. */
  #loadChunks(name: string): Chunk[] {
    const chunks = readChunks(path.join(this.#directory, `${name}.chunks`));
    const head = chunks.at(-1)?.position;
    if (head) this.#documents?.set(name, { name, head, bytes: getSizeOnDisk(chunks), retired: false });
    else if (!this.#documents?.get(name)?.retired) this.#documents?.delete(name);
    return chunks;
  }

  #getIndex(): Map<string, StoredDocument> {
    if (this.#documents) return this.#documents;
    const files = listDirectory(this.#directory).map((file) => path.parse(file));
    const stored = new Map<string, StoredDocument>();
    this.#documents = stored;
    try {
      for (const { name } of files.filter(({ ext }) => ext === ".retired"))
        stored.set(name, { name, head: "", bytes: 0, retired: true });
      for (const { name, base } of files.filter(({ ext }) => ext === ".chunks")) {
        if (stored.has(name)) removePath(path.join(this.#directory, base));
        else this.#loadChunks(name);
      }
    } catch (error) {
      this.#documents = undefined;
      throw error;
    }
    return stored;
  }
}

/** Stores each account in its own directory. Supports one relay process at a time. */
export class FileStore implements Store {
  readonly #directory: string;
  readonly #accountStores = new Map<string, FileAccountStore>();
  readonly #evictionTimer = setInterval(() => this.#evictIdleAccounts(), IDLE_MS).unref();
  /** The next expiry time of each account. Loaded once, then updated whenever a record is read or saved. */
  readonly #expiries = new Map<string, number>();
  #hasReadExpiries = false;
  readonly #pidFile: PidFile;
  #pidRefreshTimer: NodeJS.Timeout | undefined;

  constructor(directory: string) {
    this.#directory = directory;
    this.#pidFile = new PidFile(directory, "relay", PID_REFRESH_MS * 3);
    createDirectory(directory);
    requireFormat(readOrCreateFile(directory, "format", STORE_FORMAT), directory);
    for (const part of ["accounts", "signposts"]) createDirectory(path.join(directory, part));
  }

  async getSignupToken(): Promise<string> {
    return readOrCreateFile(this.#directory, "signup-token", randomBytes(24).toString("hex"));
  }

  async listAccounts(): Promise<string[]> {
    return listDirectory(path.join(this.#directory, "accounts")).filter(
      (name) => opaqueId.safeParse(name).success,
    );
  }

  async listExpiringAccounts(now: number): Promise<string[]> {
    for (const account of this.#hasReadExpiries ? [] : await this.listAccounts()) {
      // A corrupt record fails its own account's requests, and must not block the cleanup of the others.
      await new FileAccountStore(this.#directory, account, this.#expiries).readRecord().catch(() => {});
      await nextTurn();
    }
    this.#hasReadExpiries = true;
    return [...this.#expiries].filter(([, expiryTime]) => expiryTime <= now).map(([account]) => account);
  }

  withAccount<T>(account: string, callback: (accountStore: AccountStore) => Promise<T>): Promise<T> {
    const accountStore =
      this.#accountStores.get(account) ?? new FileAccountStore(this.#directory, account, this.#expiries);
    this.#accountStores.set(account, accountStore);
    accountStore.usedAt = Date.now();
    const result = accountStore.lock.then(() => callback(accountStore));
    accountStore.lock = result.catch(() => {});
    return result;
  }

  async publishChange(): Promise<void> {}

  /** Each process caches the file sizes, so a second process would overwrite the first one's chunks. */
  async serve(): Promise<void> {
    if (this.#pidFile.isProcessRunning()) {
      throw new HarborError(
        "conflict",
        `data: another relay is serving from ${this.#directory}`,
        "Running multiple relay processes requires PostgreSQL.",
      );
    }
    const writePidFile = () => this.#pidFile.writePid(process.pid);
    writePidFile();
    // Ignore refresh errors: a full disk also fails the write requests, and is reported there.
    this.#pidRefreshTimer = setInterval(
      () =>
        Promise.resolve()
          .then(writePidFile)
          .catch(() => {}),
      PID_REFRESH_MS,
    ).unref();
  }

  async checkHealth(): Promise<void> {
    fs.accessSync(path.join(this.#directory, "accounts"), fs.constants.W_OK);
  }

  async close(): Promise<void> {
    clearInterval(this.#evictionTimer);
    await Promise.all([...this.#accountStores.values()].map(({ lock }) => lock));
    clearInterval(this.#pidRefreshTimer);
    if (this.#pidRefreshTimer) this.#pidFile.release();
  }

  #evictIdleAccounts(): void {
    for (const [account, { usedAt }] of this.#accountStores)
      if (Date.now() - usedAt > IDLE_MS) this.#accountStores.delete(account);
  }
}
