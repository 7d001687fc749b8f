import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
export const KEY_BYTES = 32;

// Nonces are generated in batches, because one `randomBytes` call takes longer than encrypting a note.
let noncePool: Buffer = Buffer.alloc(0);

function generateNonce(): Buffer {
  if (noncePool.length === 0) noncePool = randomBytes(NONCE_BYTES * 256);
  const nonce = noncePool.subarray(0, NONCE_BYTES);
  noncePool = noncePool.subarray(NONCE_BYTES);
  return nonce;
}

/** Returns nonce, ciphertext and tag, concatenated. Decryption requires the same `associatedData`. */
export function encryptBytes(key: Uint8Array, associatedData: string, plaintext: Uint8Array): Uint8Array {
  const nonce = generateNonce();
  const cipher = createCipheriv(CIPHER, key, nonce).setAAD(Buffer.from(associatedData));
  return Buffer.concat([nonce, cipher.update(plaintext), cipher.final(), cipher.getAuthTag()]);
}

/** Returns undefined if authentication with `key` and `associatedData` fails. */
export function decryptBytes(
  key: Uint8Array,
  associatedData: string,
  encryptedBytes: Uint8Array,
): Buffer | undefined {
  if (encryptedBytes.length < NONCE_BYTES + TAG_BYTES) return undefined;
  const decipher = createDecipheriv(CIPHER, key, encryptedBytes.subarray(0, NONCE_BYTES));
  decipher.setAAD(Buffer.from(associatedData)).setAuthTag(encryptedBytes.subarray(-TAG_BYTES));
  const plaintext = decipher.update(encryptedBytes.subarray(NONCE_BYTES, -TAG_BYTES));
  try {
    decipher.final();
  } catch {
    return undefined;
  }
  return plaintext;
}
