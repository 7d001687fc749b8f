import fs from "node:fs";
import path from "node:path";
import { decodeEntries } from "../../src/storage/log/automerge.ts";
import { decryptBytes } from "../../src/storage/log/encryption.ts";
import { listFilesRecursively } from "./directories.ts";

function tryDecodeEntries(bytes) {
  try {
    return decodeEntries([bytes]);
  } catch {
    return [];
  }
}

/**
 * Returns all data recoverable from a copy of `home`, in lower case: every file's bytes and every entry that any
 * stored key decrypts. Files are recognized by content, so temporary and quarantined files are included.
 */
export function readRecoverableText(home) {
  const accountKey = Buffer.from(
    JSON.parse(fs.readFileSync(path.join(home, "account.json"), "utf8")).key,
    "hex",
  );
  const files = listFilesRecursively(home).map((file) => ({ file, bytes: fs.readFileSync(file) }));
  const entries = files.flatMap(({ file, bytes }) => {
    const [directory, stream, name = ""] = path.relative(home, file).split(path.sep);
    const segment = `${stream}/${name.replace(".retired", "")}`;
    return directory === "log"
      ? tryDecodeEntries(bytes).map(([id, ciphertext]) => ({ segment, id, sealed: ciphertext }))
      : [];
  });
  const keys = entries.flatMap(
    ({ segment, sealed: ciphertext }) => decryptBytes(accountKey, segment, ciphertext) ?? [],
  );
  const plaintexts = entries.flatMap(({ segment, id, sealed: ciphertext }) =>
    keys.flatMap((key) => decryptBytes(key, `${segment}/${id}`, ciphertext) ?? []),
  );
  return Buffer.concat([...files.map(({ bytes }) => bytes), ...plaintexts])
    .toString("latin1")
    .toLowerCase();
}
