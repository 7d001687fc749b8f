import os from "node:os";
import path from "node:path";

/** Expands a leading `~`, because no shell processes the paths in a client's settings. */
export const resolveUserPath = (userPath: string): string =>
  path.resolve(userPath.replace(/^~(?=$|[\\/])/, () => os.homedir()));

export const getDefaultHome = (): string => resolveUserPath("~/.harbor");

/** Returns the absolute path of `directory`, else of `$HARBOR_HOME`, else of `~/.harbor`. */
export const resolveHome = (directory?: string): string =>
  resolveUserPath(directory || process.env.HARBOR_HOME || getDefaultHome());
