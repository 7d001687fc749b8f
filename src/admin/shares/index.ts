export { createShare, listShares, revokeShare } from "./share.ts";
