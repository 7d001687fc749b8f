import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { build } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { createTempDirectory, createTempHome } from "../support/directories.ts";
import { withFsInterceptor } from "../support/disk-faults.ts";
import { execCliJson, expectIds, expectRows, HARBOR, openTestLibrary } from "../support/harbor.ts";
import {
  createSegmentOptions,
  listFilesWithSuffix,
  openTestStorage,
  readHomeState,
} from "../support/storage.ts";

const runTwentyInParallel = (startCall) =>
  Promise.all(Array.from({ length: 20 }, (_, index) => startCall(index)));

async function bundleWorker() {
  const directory = createTempDirectory();
  const outfile = path.join(directory, "worker.cjs");
  const entryPoints = [path.join(import.meta.dirname, "../support/log-worker.ts")];
  await build({ entryPoints, outfile, bundle: true, platform: "node", logLevel: "error" });
  const wasm = "automerge_wasm_bg.wasm";
  fs.copyFileSync(path.join(path.dirname(HARBOR), wasm), path.join(directory, wasm));
  return outfile;
}

test("20 concurrent processes on an empty home all store their notes under one device", async () => {
  const home = createTempHome();
  const replies = await runTwentyInParallel((index) =>
    execCliJson(home, ["remember", "race", `finding ${index}`]),
  );
  expect(replies.flatMap(({ errors }) => errors)).toEqual([]);
  expect(await readHomeState(home)).toEqual({
    ids: replies.map(({ data }) => data[0].id).sort(),
    damage: [],
  });
  expect(fs.readdirSync(path.join(home, "log/memory"))).toHaveLength(1);
});

test("the loser of a race to create the account adopts the winner's key", async () => {
  const [home, winner] = [createTempHome(), openTestStorage()];
  await winner.write("a");
  const copyWinnerHome = (name, args, original) => {
    if (name === "writeFileSync") fs.cpSync(winner.home, home, { recursive: true, force: false });
    return original(...args);
  };
  await withFsInterceptor(copyWinnerHome, () => openTestStorage(home).write("b"));
  expect(await readHomeState(home)).toEqual({ ids: ["a", "b"], damage: [] });
});

test("killing writers and packers loses no acknowledged write, also for a concurrent reader", async () => {
  const worker = await bundleWorker();
  const reader = openTestStorage();
  const acknowledged = [];

  async function runUntilKilled(role, lineLimit) {
    const child = spawn(process.execPath, ["--liftoff-only", worker, reader.home, role], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    let lineCount = 0;
    child.stdout.setEncoding("utf8").on("data", (text) => {
      acknowledged.push(...text.split("\n").filter(Boolean));
      lineCount += text.split("\n").length - 1;
      if (lineCount >= lineLimit) child.kill("SIGKILL");
    });
    expect(await once(child, "close")).toEqual([null, "SIGKILL"]);
  }
  const workerLoops = ["first", "second", "packer", "packer"].map(async (role) => {
    for (let round = 0; round < 4; round++)
      await runUntilKilled(role === "packer" ? role : role + round, role === "packer" ? 12 : 40 + 7 * round);
  });
  let isDone = false;
  const done = Promise.all(workerLoops).finally(() => {
    isDone = true;
  });
  const listMissingIds = async (readIds) => {
    const expectedIds = [...acknowledged];
    const actualIds = new Set(await readIds());
    return expectedIds.filter((id) => !actualIds.has(id));
  };
  while (!isDone) {
    expect(await listMissingIds(reader.listNoteIds)).toEqual([]);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  await done;

  expect(listFilesWithSuffix(reader.home, ".pack")).not.toEqual([]);
  expect(await listMissingIds(openTestStorage(reader.home).listNoteIds)).toEqual([]);
  await expectRows((await openTestLibrary({ home: reader.home })).verify());
});

test("a reader sees another instance's writes, including those packed before the read", async () => {
  const writer = openTestStorage(undefined, createSegmentOptions(3));
  const reader = openTestStorage(writer.home);
  expect(await reader.listNoteIds()).toEqual([]);
  await writer.write("a");
  expect(await reader.listNoteIds()).toEqual(["a"]);
  await writer.write("b", "c", "d");
  await writer.log.pack();
  expect(await reader.listNoteIds()).toEqual(["a", "b", "c", "d"]);
});

test("retries a directory listing that overlaps packing and returns neither old nor new files", async () => {
  const writer = openTestStorage(undefined, createSegmentOptions(3));
  await writer.write("a", "b", "c");
  await writer.log.pack();
  const [segment] = writer.log.catalog.listSegments();
  let hasOverlapped = false;
  const simulateConcurrentPack = (name, args, original) => {
    if (name !== "readdirSync" || args[0] !== segment.directory || hasOverlapped) return original(...args);
    hasOverlapped = true;
    writer.log.catalog.journal.append(segment);
    return original(...args).filter((file) => file.endsWith(".key"));
  };
  const { log } = openTestStorage(writer.home);
  await withFsInterceptor(simulateConcurrentPack, () => log.catalog.refresh());
  expect(log.listUnreadFiles(log.catalog.getSegment(segment.id))).toHaveLength(1);
});

test("20 parallel calls are all stored, in batched commits", async () => {
  const harbor = await openTestLibrary();
  const savedIds = await runTwentyInParallel((index) =>
    expectIds(harbor.remember({ topic: "t", note: `finding ${index}` })),
  );
  expect((await readHomeState(harbor.home)).ids).toEqual(savedIds.flat().sort());
  expect(listFilesWithSuffix(harbor.home, ".chunk").length).toBeLessThan(5);
});
