/**
 * A remote in a directory that an external tool replicates between devices. Files are immutable and named
 * by hash and size, so replication has no conflicts, and a partially copied file is detectable.
 */
import { hash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { HarborError } from "../../../schemas/envelope.ts";
import { type CallRequest, opaqueId } from "../../../schemas/relay.ts";
import {
  createDirectory,
  fsyncDirectory,
  ignoreMissingFile,
  listDirectory,
  removePath,
  writeFileAtomically,
} from "../../platform/filesystem/index.ts";
import { derivePublicKey } from "../protocol/index.ts";
import { RemoteError } from "./errors.ts";
import type { AuthClient, DeviceCredentials, FetchedPage, Remote, RemoteDocument } from "./remote.ts";

const POLL_MS = 2000;
/** A truncated file that has not changed for this long is treated as corrupt instead of still copying. */
const STALLED_MS = 3_600_000;
/** The version of the layout, in the account's file `format`. */
const FORMAT = 1;
const DATA_FILE_PATTERN = /^[0-9a-f]{32}\.(\d+)\.(?:header|chunk)$/;
const INVITE = /^[0-9a-f]{32}\.[0-9a-f]{32}\.(\d+)$/;
const ACCOUNT = /^harbor-[0-9a-f]{32}$/;
/** A position that matches no head, so the next cycle reads the document again. */
const UNFINISHED = "unfinished";

const computeDigest = (content: Uint8Array | string) => hash("sha256", content, "hex").slice(0, 32);
const listDataFiles = (directory: string) =>
  listDirectory(directory)
    .filter((name) => DATA_FILE_PATTERN.test(name))
    .sort();
const computeHead = (names: string[]) => computeDigest(names.join());

const hasValidDigest = (file: string) =>
  path.basename(file).startsWith(computeDigest(ignoreMissingFile(() => fs.readFileSync(file)) ?? ""));
const hasExpired = (invite: string) => Number(INVITE.exec(invite)?.[1]) <= Date.now();

/** Whether `file`, whose hash mismatches, is complete or stalled. Uses ctime, because sync tools preserve mtime. */
function isCopyFinishedOrStalled(file: string): boolean {
  const stat = fs.statSync(file, { throwIfNoEntry: false });
  const expectedSize = Number(DATA_FILE_PATTERN.exec(path.basename(file))?.[1]);
  return stat !== undefined && (stat.size >= expectedSize || Date.now() - stat.ctimeMs > STALLED_MS);
}

/** Accepts a missing `format` file, which may not have been replicated yet. */
function requireFormat(root: string): void {
  const format = Number(ignoreMissingFile(() => fs.readFileSync(path.join(root, "format"), "utf8")));
  if (format > FORMAT)
    throw new HarborError(
      "unsupported_format",
      `${root} has the sync format ${format}; this version reads up to ${FORMAT}`,
      "Upgrade Harbor.",
    );
}

const createRelayRequiredError = (action: string, hint: string) =>
  new HarborError("refused", `${action} needs a relay; this account syncs through a directory`, hint);

class DirectoryRemote implements Remote {
  readonly #root: string;
  readonly #device: string;
  #pollTimer: NodeJS.Timeout | undefined;
  readonly #damaged = new Set<string>();

  constructor(root: string, device: string) {
    this.#root = root;
    this.#device = device;
  }

  async list(): Promise<RemoteDocument[]> {
    // Fails on a missing root, so that nothing is written to an empty mount point.
    if (!fs.existsSync(this.#root)) throw new RemoteError("unknown_account");
    requireFormat(this.#root);
    this.#damaged.clear();
    const names = new Set(listDirectory(this.#root));
    const docs = new Set(
      [...names].map((name) => name.replace(".retired", "")).filter((doc) => opaqueId.safeParse(doc).success),
    );
    return [...docs].flatMap((doc): RemoteDocument[] => {
      if (names.has(`${doc}.retired`)) {
        // Replication can restore files after their document was retired.
        if (names.has(doc)) removePath(path.join(this.#root, doc));
        return [{ doc, head: "", retired: true }];
      }
      const dataFiles = listDataFiles(path.join(this.#root, doc));
      return dataFiles.length > 0 ? [{ doc, head: computeHead(dataFiles), retired: false }] : [];
    });
  }

  async fetch(doc: string, after?: string): Promise<FetchedPage | undefined> {
    if (after !== undefined) return undefined;
    const names = listDataFiles(path.join(this.#root, doc));
    const validFiles = names.flatMap((name) => {
      const file = path.join(this.#root, doc, name);
      const content = ignoreMissingFile(() => fs.readFileSync(file));
      if (content && name.startsWith(computeDigest(content))) return { name, content };
      // Reads the file again, because the copy may have just finished.
      if (isCopyFinishedOrStalled(file) && !hasValidDigest(file)) this.#damaged.add(file);
      return [];
    });
    const header = validFiles.find(({ name }) => name.endsWith(".header"))?.content;
    const chunks = validFiles.filter(({ name }) => name.endsWith(".chunk")).map(({ content }) => content);
    return (
      header && {
        header,
        chunks,
        position: validFiles.length === names.length ? computeHead(names) : UNFINISHED,
        more: false,
      }
    );
  }

  listDamagedFiles(): string[] {
    return [...this.#damaged];
  }

  async store({ doc, header, chunks }: CallRequest<"store">) {
    const directory = path.join(this.#root, doc);
    if (fs.existsSync(`${directory}.retired`)) throw new RemoteError("retired");
    const before = listDataFiles(directory);
    const writeDataFile = (content: Uint8Array, kind: string) => {
      const name = `${computeDigest(content)}.${content.length}.${kind}`;
      writeFileAtomically(directory, name, content);
      return name;
    };
    if (!fs.existsSync(directory)) {
      fs.mkdirSync(directory, { mode: 0o700 });
      fsyncDirectory(this.#root);
    }
    const hasHeader = before.some(
      (name) => name.endsWith(".header") && hasValidDigest(path.join(directory, name)),
    );
    const added = [
      ...(hasHeader ? [] : [writeDataFile(header, "header")]),
      writeDataFile(Buffer.concat(chunks), "chunk"),
    ];
    return {
      before: before.length > 0 ? computeHead(before) : undefined,
      after: computeHead([...new Set([...before, ...added])].sort()),
    };
  }

  async retire(doc: string, at: string | undefined): Promise<boolean> {
    // If files are still being copied, their writer moves the events when it receives the purge.
    if (at !== UNFINISHED && computeHead(listDataFiles(path.join(this.#root, doc))) !== at) return false;
    writeFileAtomically(this.#root, `${doc}.retired`, new Uint8Array());
    removePath(path.join(this.#root, doc));
    return true;
  }

  async listDevices() {
    const directory = path.join(this.#root, "devices");
    const devices = listDirectory(directory)
      .filter((device) => /^[0-9a-f]{64}$/.test(device))
      .map((device) => {
        const added_at = fs.statSync(path.join(directory, device)).mtimeMs;
        return {
          device,
          name: fs.readFileSync(path.join(directory, device)),
          added_at,
          seen_at: added_at,
          revoked: false,
        };
      });
    return { devices };
  }

  async rename(name: Uint8Array): Promise<void> {
    writeFileAtomically(path.join(this.#root, "devices"), this.#device, name);
  }

  async revoke(): Promise<void> {
    throw createRelayRequiredError("Revoking", "Stop sharing the directory with that device.");
  }

  async putBlob({ drop, body, seconds, enrols }: CallRequest<"drop">): Promise<number> {
    if (!enrols) throw createRelayRequiredError("Sharing", 'Send a file from "harbor export" instead.');
    const expiresAt = Date.now() + seconds * 1000;
    createDirectory(path.join(this.#root, "invites"));
    writeFileAtomically(
      path.join(this.#root, "invites"),
      `${drop}.${computeDigest(body)}.${expiresAt}`,
      body,
    );
    return expiresAt;
  }

  /** Returns [], because a directory remote has no shares. Also truncates expired invites. */
  async listBlobs() {
    const directory = path.join(this.#root, "invites");
    for (const file of listDirectory(directory)
      .filter(hasExpired)
      .map((name) => path.join(directory, name)))
      ignoreMissingFile(() => fs.statSync(file).size > 0 && fs.truncateSync(file));
    return [];
  }

  async deleteBlob(): Promise<void> {
    throw new RemoteError("unknown_drop", "share");
  }

  watch(listener: () => void): void {
    this.#pollTimer = setInterval(listener, POLL_MS);
  }

  close(): void {
    clearInterval(this.#pollTimer);
  }
}

export function createDirectoryAuthClient(dir: string): AuthClient {
  const getAccountDirectory = (account: string) => path.join(dir, `harbor-${account}`);
  const requireAccount = (account: string) => {
    if (fs.existsSync(getAccountDirectory(account))) return requireFormat(getAccountDirectory(account));
    throw new HarborError(
      "unreachable",
      `${dir} does not contain the account: it is not mounted, not copied here yet, or was emptied`,
      'If the directory has another path on this device, pass it as dir. If it was emptied, run "harbor cloud enable" to upload the data again.',
    );
  };
  const enrolDevice = ({ account, seed, name }: DeviceCredentials) => {
    createDirectory(path.join(getAccountDirectory(account), "devices"));
    writeFileAtomically(path.join(getAccountDirectory(account), "devices"), derivePublicKey(seed), name);
  };
  return {
    async signUp(credentials) {
      // A second account in the directory would appear to sync, but never exchange data with the first.
      const hasOtherAccount =
        !fs.existsSync(getAccountDirectory(credentials.account)) &&
        listDirectory(dir).some((name) => ACCOUNT.test(name));
      if (hasOtherAccount) throw new RemoteError("account_exists");
      const root = getAccountDirectory(credentials.account);
      requireFormat(root);
      enrolDevice(credentials);
      if (!fs.existsSync(path.join(root, "format")))
        writeFileAtomically(root, "format", Buffer.from(String(FORMAT)));
    },

    async recover(credentials) {
      requireAccount(credentials.account);
      enrolDevice(credentials);
    },

    async claim(credentials, drop, codeLabel) {
      requireAccount(credentials.account);
      const directory = path.join(getAccountDirectory(credentials.account), "invites");
      const names = listDirectory(directory).filter((name) => name.startsWith(`${drop}.`));
      if (names.includes(`${drop}.used`)) throw new RemoteError("used_drop", codeLabel);
      const invite = names.find((name) => INVITE.test(name));
      if (!invite) throw new RemoteError("unknown_drop", codeLabel);
      if (hasExpired(invite)) throw new RemoteError("expired_drop", codeLabel);
      const body = fs.readFileSync(path.join(directory, invite));
      if (!invite.startsWith(`${drop}.${computeDigest(body)}.`))
        throw new HarborError(
          "unreachable",
          `The ${codeLabel}'s file is only partially copied to this device`,
          "Try again when the directory is up to date.",
        );
      enrolDevice({ ...credentials, name: new Uint8Array() });
      writeFileAtomically(directory, `${drop}.used`, new Uint8Array());
      removePath(path.join(directory, invite));
      return { body, claims: 1 };
    },

    async logIn(account, seed) {
      requireAccount(account);
      return new DirectoryRemote(getAccountDirectory(account), derivePublicKey(seed));
    },
  };
}
