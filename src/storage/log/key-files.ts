/** The two files that hold the home key. Either one repairs the other. */
import { hash, randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import {
  createFileExclusively,
  getErrorCode,
  ignoreMissingFile,
  listDirectory,
  writeFileAtomically,
} from "../../platform/filesystem/index.ts";
import { KEY_BYTES } from "./encryption.ts";

export const STORAGE_FORMAT = 1;
export const PRIMARY_KEY_FILE = "account.json";
export const BACKUP_KEY_FILE = "account.backup.json";

interface ValidKeyFile {
  state: "valid";
  name: string;
  id: string;
  key: Buffer;
  content: Buffer;
}

type KeyFile = ValidKeyFile | { state: "missing" | "damaged"; name: string };

const versionSchema = z.object({ format: z.int() });
const keySchema = z.object({ id: z.string(), key: z.string() });

export const computeDigest = (input: Uint8Array | string, length: number): string =>
  hash("sha256", input, "hex").slice(0, length);

export const getKeySlot = (keyId: string): string => `key:${keyId}`;

/** The log exists, and neither key file is valid. */
export class KeyLostError extends HarborError {
  constructor(home: string, primaryState: string, backupState: string) {
    super(
      "damaged",
      `${path.join(home, PRIMARY_KEY_FILE)} is ${primaryState} and ${BACKUP_KEY_FILE} is ${backupState}, so the log cannot be decrypted`,
      'Restore either file from a backup. If this home was synced, run "harbor cloud recover <recovery code>" or "harbor cloud join <invite>".',
    );
  }
}

function readKeyFile(home: string, name: string): KeyFile {
  let content: Buffer | undefined;
  let json: unknown;
  try {
    content = ignoreMissingFile(() => fs.readFileSync(path.join(home, name)));
    if (!content) return { state: "missing", name };
    json = JSON.parse(content.toString());
  } catch (error) {
    // An I/O error may be transient, so it must not count as a lost key.
    if (error instanceof SyntaxError) return { state: "damaged", name };
    throw error;
  }
  const format = versionSchema.safeParse(json).data?.format;
  if (format !== undefined && format > STORAGE_FORMAT) {
    throw new HarborError(
      "unsupported_format",
      `${home} has storage format ${format}; this version reads up to ${STORAGE_FORMAT}`,
      "Upgrade Harbor.",
    );
  }
  const fields = keySchema.safeParse(json).data;
  const key = Buffer.from(fields?.key ?? "", "hex");
  if (fields?.id !== computeDigest(key, 16)) return { state: "damaged", name };
  return { state: "valid", name, id: fields.id, key, content };
}

/** Counts the segment key files that are encrypted with `keyId`. Their slot names are plaintext. */
function countSegmentKeys(home: string, keyId: string): number {
  const directory = path.join(home, "log");
  const files =
    ignoreMissingFile(() => fs.readdirSync(directory, { recursive: true, encoding: "utf8" })) ?? [];
  return files
    .filter((file) => file.endsWith(".key"))
    .map((file) => ignoreMissingFile(() => fs.readFileSync(path.join(directory, file))))
    .filter((content) => content?.includes(getKeySlot(keyId))).length;
}

function selectKeyFile(home: string, primary: KeyFile, backup: KeyFile): ValidKeyFile | undefined {
  if (primary.state !== "valid") return backup.state === "valid" ? backup : undefined;
  if (backup.state !== "valid" || backup.id === primary.id) return primary;
  return countSegmentKeys(home, backup.id) > countSegmentKeys(home, primary.id) ? backup : primary;
}

/** Makes `target` a copy of `source`. Returns false if the home is not writable; the next read retries. */
function repairKeyFile(home: string, target: KeyFile, source: ValidKeyFile): boolean {
  if (target.state === "valid" && target.id === source.id) return true;
  try {
    // A different valid key may be the only copy for another log.
    if (target.state === "valid") createFileExclusively(home, `account.${target.id}.json`, target.content);
    if (target.state === "missing") createFileExclusively(home, target.name, source.content);
    else writeFileAtomically(home, target.name, source.content);
    return true;
  } catch (error) {
    if (getErrorCode(error) === undefined) throw error;
    return false;
  }
}

/** Returns the home key and the name of a file that holds it, or undefined for an empty home. */
export function loadHomeKey(home: string): Pick<ValidKeyFile, "name" | "id" | "key"> | undefined {
  // Listed first: the key is created before the log, so a log seen here implies a key.
  const hasLog = listDirectory(path.join(home, "log")).length > 0;
  const primary = readKeyFile(home, PRIMARY_KEY_FILE);
  const backup = readKeyFile(home, BACKUP_KEY_FILE);
  const source = selectKeyFile(home, primary, backup);
  if (!source) {
    if (!hasLog && primary.state === "missing") return undefined;
    throw new KeyLostError(home, primary.state, backup.state);
  }
  const isPrimaryValid = repairKeyFile(home, primary, source);
  repairKeyFile(home, backup, source);
  return { name: isPrimaryValid ? PRIMARY_KEY_FILE : source.name, id: source.id, key: source.key };
}

/** Writes a random key unless another process already has. `loadHomeKey` then writes the backup. */
export function createHomeKey(home: string): void {
  const key = randomBytes(KEY_BYTES);
  const text = JSON.stringify({
    format: STORAGE_FORMAT,
    id: computeDigest(key, 16),
    key: key.toString("hex"),
  });
  createFileExclusively(home, PRIMARY_KEY_FILE, Buffer.from(`${text}\n`));
}
