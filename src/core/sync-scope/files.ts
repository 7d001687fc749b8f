import fs from "node:fs";
import path from "node:path";
import type * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import {
  farmSecret,
  syncAccount,
  syncScope,
  syncState,
  syncStatus,
  watermarks,
} from "../../../schemas/sync.ts";
import {
  fsyncDirectory,
  removePath,
  replaceFile,
  writeFileAtomically,
} from "../../platform/filesystem/index.ts";

/** A JSON file under `sync/`. A "progress" file is not fsynced, and losing it is harmless. */
class SettingsFile<T> {
  readonly #schema: z.ZodType<T>;
  readonly #kind: "setting" | "progress";
  readonly #file: string;

  constructor(home: string, name: string, schema: z.ZodType<T>, kind: "setting" | "progress") {
    this.#schema = schema;
    this.#kind = kind;
    this.#file = path.join(home, "sync", name);
  }

  read(): T | undefined {
    if (!fs.existsSync(this.#file)) return undefined;
    const text = fs.readFileSync(this.#file, "utf8");
    try {
      return this.#schema.parse(JSON.parse(text));
    } catch {
      if (this.#kind === "progress") return undefined;
      throw new HarborError(
        "damaged",
        `${this.#file} is damaged`,
        "Restore it from a backup, or delete it and set up sync again.",
      );
    }
  }

  write(value: T): void {
    const directory = path.dirname(this.#file);
    const bytes = Buffer.from(JSON.stringify(value));
    // Does not recreate a home that was deleted concurrently.
    if (!fs.existsSync(directory))
      fs.mkdirSync(directory, { mode: 0o700, recursive: fs.existsSync(path.dirname(directory)) });
    const isSetting = this.#kind === "setting";
    (isSetting ? writeFileAtomically : replaceFile)(directory, path.basename(this.#file), bytes);
    if (isSetting) fsyncDirectory(path.dirname(directory));
  }

  delete(): void {
    removePath(this.#file);
  }
}

export const syncFiles = {
  account: (home: string) => new SettingsFile(home, "account.json", syncAccount, "setting"),
  scope: (home: string) => new SettingsFile(home, "placement.json", syncScope, "setting"),
  state: (home: string) => new SettingsFile(home, "ledger.json", syncState, "progress"),
  watermarks: (home: string) => new SettingsFile(home, "watermarks.json", watermarks, "progress"),
  farm: (home: string) => new SettingsFile(home, "farm.json", farmSecret, "progress"),
  status: (home: string) => new SettingsFile(home, "status.json", syncStatus, "progress"),
};
