import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { notesView } from "../../projections/notes/index.ts";
import { createTempDirectory } from "../support/directories.ts";
import { createSystemError, injectFault, SimulatedDisk, withFsInterceptor } from "../support/disk-faults.ts";
import { expectError, expectRows, openTestLibrary } from "../support/harbor.ts";
import {
  createSegmentOptions,
  listFilesWithSuffix,
  openTestStorage,
  readHomeState,
} from "../support/storage.ts";

const STEPS = {
  "a first write": { initialIds: [], runStep: (store) => store.write("new") },
  "a later write": { initialIds: ["a"], runStep: (store) => store.write("new") },
  "a write that begins a segment": { initialIds: ["a", "b", "c"], runStep: (store) => store.write("new") },
  packing: {
    initialIds: ["a", "b", "c"],
    runStep: (store: ReturnType<typeof openTestStorage>) => store.log.pack(),
  },
  "saving a snapshot": {
    initialIds: ["a", "b"],
    runStep: (store: ReturnType<typeof openTestStorage>) => store.views.saveSnapshot(notesView),
  },
};

describe.each(["ENOSPC", "EIO", "short write"])("%s at every call", (fault) => {
  test.each(Object.keys(STEPS))("of %s loses no data, and later writes succeed", async (step) => {
    const { initialIds, runStep } = STEPS[step];
    await openTestStorage().write("loads_the_libraries");
    for (let callNumber = 1; ; callNumber++) {
      const store = openTestStorage(undefined, createSegmentOptions(3));
      const otherStore = openTestStorage(store.home);
      await store.write(...initialIds);
      await otherStore.listNoteIds();
      const { error, wasReached } = await injectFault(callNumber, fault, () => runStep(store));
      if (!wasReached) return expect([callNumber > 1, error]).toEqual([true, undefined]);
      if (error) expect(error.message, `call ${callNumber}`).toContain("injected");

      await store.write("z");
      const ids = [...initialIds, ...(step.includes("write") && !error ? ["new"] : []), "z"];
      expect(await readHomeState(store.home), `call ${callNumber}`).toEqual({ ids, damage: [] });
      for (const openStore of [store, otherStore]) {
        expect(await openStore.listNoteIds(), `call ${callNumber}`).toEqual(ids);
        openStore.views.close();
      }
    }
  });
});

describe("power loss", () => {
  test.each([false, true])(
    "at any call preserves acknowledged writes (deletions persisted: %s)",
    async (persistsDeletions) => {
      using disk = new SimulatedDisk(createTempDirectory());
      const store = openTestStorage(path.join(disk.root, "nested", "home"), createSegmentOptions(3));
      const acknowledged = [];
      const crashStates = [];
      const captureCrashState = () => {
        const directory = createTempDirectory();
        disk.writeCrashState(directory, persistsDeletions);
        crashStates.push({ home: path.join(directory, "nested", "home"), ids: [...acknowledged] });
      };
      const interceptor = (name, args, original) => {
        if (/^(fsync|rename|link|rm)/.test(name)) captureCrashState();
        return disk.interceptCall(name, args, original);
      };
      await withFsInterceptor(interceptor, async () => {
        for (const id of ["a", "b", "c", "d"]) {
          await store.write(id);
          acknowledged.push(id);
          await store.log.pack();
        }
      });
      captureCrashState();

      expect(listFilesWithSuffix(store.home, ".pack")).not.toEqual([]);
      for (const { home, ids } of crashStates)
        expect(await readHomeState(home)).toEqual({ ids: expect.arrayContaining(ids), damage: [] });
    },
  );

  test("preserves a home whose directory another process created without fsync", async () => {
    using disk = new SimulatedDisk(createTempDirectory());
    const home = path.join(disk.root, "home");
    fs.mkdirSync(home);
    await withFsInterceptor(disk.interceptCall, () => openTestStorage(home).write("a"));
    const restoredRoot = createTempDirectory();
    disk.writeCrashState(restoredRoot, false);
    expect((await readHomeState(path.join(restoredRoot, "home"))).ids).toEqual(["a"]);
  });
});

test("a full disk returns disk_full, and reads still succeed", async () => {
  const harbor = await openTestLibrary();
  await expectRows(harbor.remember({ topic: "t", note: "before" }));
  const simulateFullDisk = (name, args, original) => {
    if (/^(write|append)/.test(name)) throw createSystemError("ENOSPC");
    return original(...args);
  };
  await withFsInterceptor(simulateFullDisk, async () => {
    const problem = await expectError(harbor.remember({ topic: "t", note: "after" }));
    expect(problem).toMatchObject({ code: "disk_full", hint: expect.stringContaining("space") });
    expect(await expectRows(harbor.recall())).toMatchObject([{ note: "before" }]);
  });
  expect(listFilesWithSuffix(harbor.home, ".tmp")).toEqual([]);
});
