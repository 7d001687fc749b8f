/** Access to the operating system's keychain. */
const SERVICE = "harbor-vault";
/** Long enough for a user to respond to the system's unlock prompt. */
const TIMEOUT_MS = 30_000;

async function openKeychainEntry(id: string) {
  if (process.env.HARBOR_KEYCHAIN === "off") throw new Error("HARBOR_KEYCHAIN is off");
  const { AsyncEntry } = await import("@napi-rs/keyring");
  // The alternative store on Linux is the kernel keyring, which does not survive a reboot.
  return new AsyncEntry(SERVICE, id, { linux: { store: "secret-service" } });
}

export async function readKeychain(id: string): Promise<string | null> {
  return (await openKeychainEntry(id)).getPassword(AbortSignal.timeout(TIMEOUT_MS));
}

/** Returns false if no keychain is available, or if reading the entry back does not return `value`. */
export async function writeKeychain(id: string, value: string): Promise<boolean> {
  try {
    await (await openKeychainEntry(id)).setPassword(value, AbortSignal.timeout(TIMEOUT_MS));
    return (await readKeychain(id)) === value;
  } catch {
    return false;
  }
}
