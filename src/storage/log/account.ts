import fs from "node:fs";
import path from "node:path";
import { HarborError } from "../../../schemas/envelope.ts";
import { createDirectory, fsyncAncestors } from "../../platform/filesystem/index.ts";
import { computeDigest, createHomeKey, KeyLostError, loadHomeKey } from "./key-files.ts";

export interface Account {
  /** A digest that identifies `key` without disclosing it. */
  id: string;
  key: Buffer;
  device: string;
  /** The creation time of this copy of the home, in epoch milliseconds. */
  createdAt: number;
}

/** Returns undefined if the home has never been written to. */
export function readAccount(home: string): Account | undefined {
  const homeKey = loadHomeKey(home);
  if (!homeKey) return undefined;
  const { id, key, name } = homeKey;
  // A copy of the file has another inode and birth time, which makes a copied home a new device.
  const { ino, birthtimeNs, mtimeMs } = fs.statSync(path.join(home, name), { bigint: true });
  return {
    id,
    key,
    createdAt: Number(mtimeMs),
    device: computeDigest(`${id} ${ino} ${birthtimeNs}`, 12),
  };
}

/** Throws if `home` no longer has the key of `account`, because data encrypted with it would be unreadable. */
export function assertAccountUnchanged(home: string, account: Account): void {
  if (readAccount(home)?.id === account.id) return;
  throw new HarborError(
    "damaged",
    `${home} was deleted or replaced while this process had it open, so nothing was saved`,
    "Restart the MCP server or the program, and repeat the call.",
  );
}

export function createAccount(home: string): Account {
  createDirectory(home);
  fsyncAncestors(home);
  createHomeKey(home);
  const account = readAccount(home);
  if (!account) throw new KeyLostError(home, "missing", "missing");
  return account;
}
