import { CREDENTIALS } from "../../schemas/vault.ts";
import { Redactor } from "../platform/redaction/index.ts";
import type { Context } from "./operation/index.ts";

/**
 * Creates the redactor for text that is about to be stored. If the vault's key is in the keychain, that is
 * opened only when a string in `input` has a token as long as a credential, or when `input` is omitted.
 */
export async function createRedactor(
  { log, resources, warnings }: Context,
  input?: unknown,
): Promise<Redactor> {
  log.catalog.refresh();
  const hasVault = log.catalog.hasStream(CREDENTIALS);
  return new Redactor(hasVault ? await resources.loadVaultSecrets(input, warnings) : []);
}
