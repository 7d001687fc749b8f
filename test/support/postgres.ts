import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import pg from "pg";
import { afterAll, beforeAll, vi } from "vitest";

const DEBIAN = "/usr/lib/postgresql";
const debianDirectories = fs.existsSync(DEBIAN)
  ? fs.readdirSync(DEBIAN).map((version) => path.join(DEBIAN, version, "bin"))
  : [];

export const postgresDirectory = [...process.env.PATH.split(path.delimiter), ...debianDirectories].find(
  (directory) => fs.existsSync(path.join(directory, "initdb")),
);

export async function findFreePort() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export async function runSql(url, sql) {
  const client = new pg.Client(url);
  await client.connect();
  return client.query(sql).finally(() => client.end());
}

/** Runs a dedicated server for the enclosing suite. Returns a function that creates an empty database. */
export function usePostgres() {
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : {};
  let directory;
  let server;
  let baseUrl;
  let databaseCount = 0;
  beforeAll(async () => {
    directory = fs.mkdtempSync(path.join(os.tmpdir(), "harbor-postgres-"));
    if (user.uid) fs.chownSync(directory, user.uid, user.gid);
    const options = { ...user, cwd: directory, stdio: "ignore" };
    execFileSync(
      path.join(postgresDirectory, "initdb"),
      ["-D", directory, "-U", "harbor", "-A", "trust", "-E", "UTF8", "--no-sync"],
      options,
    );
    const port = await findFreePort();
    server = spawn(
      path.join(postgresDirectory, "postgres"),
      ["-D", directory, "-h", "127.0.0.1", "-p", String(port), "-k", "", "-F"],
      options,
    );
    baseUrl = `postgres://harbor@127.0.0.1:${port}`;
    await vi.waitFor(() => runSql(`${baseUrl}/postgres`, "SELECT 1"), 30_000);
  });
  afterAll(async () => {
    if (server?.kill("SIGQUIT")) await once(server, "exit");
    fs.rmSync(directory, { recursive: true, force: true });
  });
  return async () => {
    const name = `test_${++databaseCount}`;
    await runSql(`${baseUrl}/postgres`, `CREATE DATABASE ${name}`);
    return `${baseUrl}/${name}`;
  };
}
