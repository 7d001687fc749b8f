import { expect, test } from "vitest";
import { layOutWeek, listMondays } from "../../src/web/pages/features/weeks.ts";

const createJuneDate = (day, hour = 0) => new Date(2026, 5, day, hour);
const createFeature = (from, to?) => ({
  created_at: createJuneDate(from, 9).toISOString(),
  ended_at: to && createJuneDate(to, 17).toISOString(),
});

test("lists the Monday of every week that overlaps a month", () => {
  const listMondayDates = (year, month) =>
    listMondays(new Date(year, month, 1)).map((monday) => monday.getDate());
  expect(listMondayDates(2021, 1)).toEqual([1, 8, 15, 22]);
  expect(listMondayDates(2026, 2)).toEqual([23, 2, 9, 16, 23, 30]);
});

test("clips bars to the week, reuses free lanes and extends unfinished features to now", () => {
  const { bars } = layOutWeek(
    [createFeature(11, 20), createFeature(2, 9), createFeature(9), createFeature(1, 7)],
    createJuneDate(8),
    createJuneDate(12, 12),
  );
  expect(bars).toMatchObject([
    { lane: 0, from: 0, to: 1 },
    { lane: 1, from: 1, to: 4 },
    { lane: 0, from: 3, to: 6 },
  ]);
});

test("counts a feature without a free lane as hidden on each of its days", () => {
  const { totals, hidden } = layOutWeek(
    [...Array.from({ length: 5 }, () => createFeature(8, 9)), createFeature(9, 10)],
    createJuneDate(8),
    createJuneDate(30),
  );
  expect(totals).toEqual([5, 6, 1, 0, 0, 0, 0]);
  expect(hidden).toEqual([1, 2, 1, 0, 0, 0, 0]);
});
