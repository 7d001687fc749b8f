export { disableSync, getCloudStatus, listDevices, revokeDevice, showIdentity } from "./account.ts";
export { enableSync } from "./enable.ts";
export type { Enrollment } from "./enrollment.ts";
export { countNotesToUpload } from "./existing-notes.ts";
export { createInvite, joinAccount, recoverAccount } from "./join.ts";
export { excludeFromSync, includeInSync } from "./streams.ts";
