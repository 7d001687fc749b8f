import { createHmac, hkdfSync, randomBytes } from "node:crypto";
import type * as z from "zod";
import { decryptBytes, encryptBytes } from "../../storage/log/index.ts";
import { decodeFrame, encodeFrame } from "../protocol/index.ts";

export const generateSecret = (): string => randomBytes(32).toString("hex");

/** Derives IDs and encrypts values with one secret. The IDs are opaque without that secret. */
class Key {
  readonly id: string;
  readonly #encryptionKey: Uint8Array;
  readonly #hmacKey: Uint8Array;

  constructor(secret: string, domain: string) {
    const deriveKey = (purpose: string) =>
      new Uint8Array(hkdfSync("sha256", Buffer.from(secret, "hex"), "", `harbor ${domain} ${purpose}`, 32));
    this.#encryptionKey = deriveKey("sealing");
    this.#hmacKey = deriveKey("naming");
    this.id = this.deriveId("id");
  }

  deriveId(text: string): string {
    return createHmac("sha256", this.#hmacKey).update(text).digest("hex").slice(0, 32);
  }

  /** `associatedData` binds the ciphertext to its purpose, so that it cannot be substituted for another. */
  encrypt(associatedData: string, value: object): Uint8Array {
    return encryptBytes(this.#encryptionKey, associatedData, encodeFrame(value));
  }

  decrypt<T>(associatedData: string, schema: z.ZodType<T>, ciphertext: Uint8Array): T | undefined {
    return decodeFrame(schema, decryptBytes(this.#encryptionKey, associatedData, ciphertext));
  }
}

export class AccountKey extends Key {
  constructor(secret: string) {
    super(secret, "account");
  }
}

export class BlobKey extends Key {
  constructor(secret: string) {
    super(secret, "drop");
  }
}
