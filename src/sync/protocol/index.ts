export { decodeFrame, encodeFrame } from "./frames.ts";
export { Reconciler, type Reconciliation } from "./reconciler.ts";
export { derivePublicKey, signText, verifySignature } from "./signing.ts";
