import { scrypt } from "node:crypto";
import { type AccountKey, BlobKey } from "./secrets.ts";

/** Excludes the ambiguous characters 0, 1, I and O. */
const ALPHABET = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ";

/** Deterministic, so every device of an account derives the same code. */
export const deriveFarmCode = (account: AccountKey): string =>
  [...Buffer.from(account.deriveId("farm code"), "hex").subarray(0, 8)]
    .map((byte) => ALPHABET[byte % ALPHABET.length])
    .join("");

/** Uses scrypt to slow brute force, because the eight-character `code` has only 40 bits. */
export const deriveFarmSecret = (code: string): Promise<string> =>
  new Promise((resolve, reject) =>
    scrypt(code, "harbor farm", 32, { N: 1 << 14 }, (error, key) =>
      error ? reject(error) : resolve(key.toString("hex")),
    ),
  );

/** Derives the IDs of a public farm's shared blobs. */
export class FarmKey extends BlobKey {
  readonly alias = this.deriveId("signpost");

  /** Returns the ID of `crop`'s ticket: an empty blob that a visitor claims in order to forage. */
  deriveTicketId(crop: string): string {
    return this.deriveId(`crop ${crop}`);
  }
}
