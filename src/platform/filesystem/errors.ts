/** Returns the system error code of `error`, such as ENOENT. */
export function getErrorCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

/** Returns the result of `action`, or undefined on ENOENT: another process may have deleted the file. */
export function ignoreMissingFile<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (getErrorCode(error) === "ENOENT") return undefined;
    throw error;
  }
}
