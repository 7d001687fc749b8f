export { inviteCode, recoveryCode, shareToken } from "./codes.ts";
export { RemoteError } from "./errors.ts";
export { deriveFarmCode, deriveFarmSecret, FarmKey } from "./farm-code.ts";
export { parseTtlSeconds } from "./lifetime.ts";
export { connectRemote, describeLocation, resolveLocation } from "./location.ts";
export type { Remote, RemoteDocument } from "./remote.ts";
export { AccountKey, BlobKey, generateSecret } from "./secrets.ts";
