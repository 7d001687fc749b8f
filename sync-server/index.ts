export { listAccounts, removeAccount } from "./admin.ts";
export { DEFAULT_LIMITS } from "./limits.ts";
export { startRelay } from "./relay.ts";
export { openStore, type Storage, type Store } from "./store/index.ts";
