export {
  deleteCredential,
  listCredentials,
  MAX_SECRET_LENGTH,
  showCredential,
  storeCredential,
} from "./auth.ts";
export { type Credential, readCredentials, requireCredential } from "./credentials.ts";
export { decryptCredential, shareVaultKey } from "./keys.ts";
export { createRequestCredential } from "./request-credential.ts";
export { VaultValues } from "./vault-values.ts";
