import { expect, test } from "vitest";
import { Clock } from "../../../src/storage/log/clock.ts";
import { expectRows, openTestLibrary } from "../../support/harbor.ts";
import { createTestNoteDraft, openTestStorage } from "../../support/storage.ts";

const NOW = Date.UTC(2026, 0, 1);
const NEXT_YEAR = Date.UTC(2027, 0, 1);

test("stamps increase when the wall clock stops or moves backwards", () => {
  const times = [NOW, NOW, NOW - 5000];
  let now = 0;
  const clock = new Clock(() => now);
  const stamps = times.map((time) => {
    now = time;
    return clock.createStamp();
  });
  expect(stamps).toEqual([NOW * 1000, NOW * 1000 + 1, NOW * 1000 + 2]);
});

test("the clock advances to a stamp within the tolerated skew, but not beyond it", () => {
  const clock = new Clock(() => NOW);
  const ahead = (NOW + 1000) * 1000;
  clock.observeStamp(ahead);
  clock.observeStamp(NEXT_YEAR * 1000);
  expect(clock.createStamp()).toBe(ahead + 1);
  expect(clock.createStamp(NEXT_YEAR * 1000)).toBe(NEXT_YEAR * 1000 + 1);
  expect(clock.createStamp()).toBeLessThan(ahead + 10);
});

test("a note from the future is flagged and can be forgotten, and later notes keep their time", async () => {
  const { home, log } = openTestStorage(undefined, { now: () => NEXT_YEAR });
  await log.append("memory", [log.createEvent(createTestNoteDraft("mem_future"))]);
  const harbor = await openTestLibrary({ home, now: () => NOW });
  await expectRows(harbor.forget({ ids: ["mem_future"] }));
  await expectRows(harbor.remember({ topic: "t", note: "today" }));
  expect(await expectRows(harbor.recall())).toMatchObject([
    { created_at: expect.stringMatching(/^2026-01-01/) },
  ]);
  expect(await expectRows(harbor.status())).toMatchObject([{ future_events: 2 }]);
});
