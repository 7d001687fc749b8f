/** Data stored by each release must stay fully readable. If this fails, add a migration; never edit the archive. */
import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { projections } from "../../projections/index.ts";
import { compareEvents } from "../../schemas/event.ts";
import { eventTypes } from "../../schemas/index.ts";
import { EvidenceStore } from "../../src/storage/results/index.ts";
import { decryptCredential, requireCredential } from "../../src/tools/vault/index.ts";
import { createTempDirectory } from "../support/directories.ts";
import { expectRows, openTestLibrary } from "../support/harbor.ts";
import { listNoteTexts, startTestRelay } from "../support/relay.ts";
import { openTestStorage } from "../support/storage.ts";
import { extractDirectory } from "./archive.ts";

const releases = fs
  .readdirSync(import.meta.dirname)
  .filter((name) => name.endsWith(".json"))
  .map((name) => ({ name, ...JSON.parse(fs.readFileSync(path.join(import.meta.dirname, name), "utf8")) }));

const getReleaseEvents = ({ answers }) =>
  answers.find(({ input }) => input.sql?.includes("FROM events ")).data;

/** Event types added after the newest release. Archiving the next release empties this list. */
const UNRELEASED_TYPES = ["entity.purged", "project.excluded", "project.included", "project.merged"];

test("every released event type occurs in an archived home and is applied", () => {
  const archivedEvents = releases.flatMap(getReleaseEvents).filter((event) => event.known && !event.void);
  const missingTypes = Object.keys(eventTypes).filter(
    (type) => !archivedEvents.some((event) => event.type === type),
  );
  expect(missingTypes.sort()).toEqual(UNRELEASED_TYPES);
});

describe.each(releases)("$name", (release) => {
  const extractFixture = (relativePath) =>
    path.join(extractDirectory(release.files, createTempDirectory()), relativePath);
  const openReleaseLibrary = (overrides) =>
    openTestLibrary({ now: () => release.now, ...release.caller, ...overrides });

  test("the home returns the recorded answers and accepts new writes", async () => {
    const harbor = await openReleaseLibrary({ home: extractFixture("home") });
    for (const { method, input, data } of release.answers) {
      expect(data.length, `${method} ${input.sql}`).toBeGreaterThan(0);
      expect(await expectRows(harbor[method](input))).toMatchObject(data);
    }
    expect(await expectRows(harbor.farmStatus())).toMatchObject([release.farm]);
    expect((await expectRows(harbor.recall({ query: "税込み" })))[0].note).toMatch(/per line/);
    expect(
      JSON.stringify(await expectRows(harbor.skillGet({ names: ["rotate"], file: "notes.txt" }))),
    ).toMatch(/seven days/);
    expect(await listNoteTexts(await openReleaseLibrary({ home: harbor.home, role: "reader" }))).toEqual([
      "Use UTC",
    ]);
    const { log } = openTestStorage(harbor.home);
    expect(await decryptCredential(await requireCredential(log, "kept"), log)).toBe(release.secret);
    expect(String(new EvidenceStore(harbor.home).get(release.evidence))).toMatch(/checks passed/);
    expect(await expectRows(harbor.cloudStatus())).toMatchObject([{ enabled: true }]);

    await expectRows(harbor.restore({ ids: [release.forgotten] }));
    expect(await listNoteTexts(harbor)).toContain("Forgotten");
    await expectRows(harbor.verify());
  });

  test("its history export imports", async () => {
    const harbor = await openReleaseLibrary();
    await expectRows(harbor.import({ path: extractFixture("history.jsonl") }));
    const { method, input, data } = release.answers.find((answer) =>
      answer.input.sql?.includes("FROM notes "),
    );
    expect(await expectRows(harbor[method](input))).toMatchObject(data);
  });

  test("a new device recovers from the relay's files and from the shared directory", async () => {
    const [first, second] = [await openTestLibrary(), await openTestLibrary()];
    const { url } = await startTestRelay({ storage: { directory: extractFixture("relay") } });
    await expectRows(first.cloudRecover({ code: release.recovery_code, relay: url }));
    expect(await listNoteTexts(first)).toEqual([
      "Refunds round per line — 税込み 🧾",
      "Restored",
      "The gateway allows three retries",
      "Use UTC",
    ]);
    await expectRows(second.cloudRecover({ code: release.folderCode, dir: extractFixture("shared") }));
    expect(await listNoteTexts(second)).toEqual(["Synced through a folder"]);
  });

  test("rewinding a view other than notes to any event equals replaying the events up to it", async () => {
    const { log, views } = openTestStorage(extractFixture("home"));
    log.catalog.refresh();
    const readSegment = await log.loadSegmentReader();
    const events = [...log.catalog.listSegments()].flatMap((segment) =>
      readSegment(segment).events.map((event) => ({ event, stream: segment.stream })),
    );
    const readContents = ({ fold }) =>
      ["memory", "activity", "worklog", "device"].flatMap((stream) => [...fold.iterateContents(stream)]);
    for (const projection of projections.filter(
      ({ forgetting, streams }) => !forgetting && streams !== "all",
    )) {
      const projectionEvents = events
        .filter(({ event }) => event.type in projection.events)
        .map(({ event }) => event);
      for (const position of (await views.open(projection)).fold.retract
        ? projectionEvents.sort(compareEvents)
        : []) {
        const rewound = await views.replay(projection);
        expect(await rewound.rewind(position)).toBe(true);
        const replayed = await views.open(projection, position);
        expect(replayed.source.from).toBeUndefined();
        expect(readContents(rewound)).toEqual(readContents(replayed));
        rewound.close();
      }
    }
  });
});
