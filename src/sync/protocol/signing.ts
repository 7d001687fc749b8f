import crypto from "node:crypto";

/** The PKCS #8 DER prefix of an Ed25519 seed. */
const PKCS8_PREFIX = "302e020100300506032b657004220420";

const derivePrivateKey = (seed: string) =>
  crypto.createPrivateKey({ key: Buffer.from(PKCS8_PREFIX + seed, "hex"), format: "der", type: "pkcs8" });

export function derivePublicKey(seed: string): string {
  const { x = "" } = crypto.createPublicKey(derivePrivateKey(seed)).export({ format: "jwk" });
  return Buffer.from(x, "base64url").toString("hex");
}

export const signText = (seed: string, text: string): Uint8Array =>
  crypto.sign(null, Buffer.from(text), derivePrivateKey(seed));

export function verifySignature(publicKey: string, text: string, signature: Uint8Array): boolean {
  const key = { kty: "OKP", crv: "Ed25519", x: Buffer.from(publicKey, "hex").toString("base64url") };
  return crypto.verify(null, Buffer.from(text), { key, format: "jwk" }, signature);
}
