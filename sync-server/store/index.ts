import { HarborError } from "../../schemas/envelope.ts";
import { FileStore } from "./files.ts";
import type { Store } from "./store.ts";

export * from "./store.ts";

export type Storage = { directory: string } | { databaseUrl: string };

export async function openStore(storage: Storage): Promise<Store> {
  if ("directory" in storage) return new FileStore(storage.directory);
  const { PostgresStore } = await import("./postgres.ts");
  return PostgresStore.open(storage.databaseUrl).catch((error: Error) => {
    if (error instanceof HarborError) throw error;
    throw new HarborError("io_error", `database_url: cannot use the database (${error.message || error})`);
  });
}
