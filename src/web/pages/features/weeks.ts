/** Month layout of features. Uses local calendar arithmetic, because not every day has 24 hours. */
interface TimeRange {
  created_at: string;
  ended_at?: string;
}

export interface Bar<Feature> {
  feature: Feature;
  lane: number;
  /** The indexes of the first and last weekday that the bar covers. Monday is 0. */
  from: number;
  to: number;
}

const LANE_COUNT = 4;

export const addDays = (day: Date, days: number) =>
  new Date(day.getFullYear(), day.getMonth(), day.getDate() + days);

export const addMonths = (day: Date, months: number) =>
  new Date(day.getFullYear(), day.getMonth() + months, 1);

/** Returns the Monday of each week that overlaps `month`. */
export function listMondays(month: Date): Date[] {
  const first = addDays(month, -((month.getDay() + 6) % 7));
  return Array.from({ length: 6 }, (_, week) => addDays(first, 7 * week)).filter(
    (monday) => monday < addMonths(month, 1),
  );
}

export const listWeekDays = (monday: Date) => Array.from({ length: 7 }, (_, day) => addDays(monday, day));

/** Returns the features that overlap the interval [`start`, `end`). An unfinished feature ends at `now`. */
export const filterOverlapping = <Feature extends TimeRange>(
  features: Feature[],
  start: Date,
  end: Date,
  now: Date,
) =>
  features.filter(
    ({ created_at, ended_at }) =>
      Date.parse(created_at) < end.getTime() &&
      (ended_at ? Date.parse(ended_at) : now.getTime()) >= start.getTime(),
  );

/** Assigns each feature to the first free lane. `totals` and `hidden` are feature counts per day. */
export function layOutWeek<Feature extends TimeRange>(features: Feature[], monday: Date, now: Date) {
  const weekFeatures = filterOverlapping(features, monday, addDays(monday, 7), now);
  const featuresByDay = listWeekDays(monday).map(
    (day) => new Set(filterOverlapping(weekFeatures, day, addDays(day, 1), now)),
  );
  const bars: Bar<Feature>[] = [];
  const lastDayByLane = Array.from({ length: LANE_COUNT }, () => -1);
  for (const feature of weekFeatures.sort((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at))) {
    const from = featuresByDay.findIndex((day) => day.has(feature));
    const to = featuresByDay.findLastIndex((day) => day.has(feature));
    const lane = lastDayByLane.findIndex((last) => last < from);
    if (lane < 0) continue;
    lastDayByLane[lane] = to;
    bars.push({ feature, lane, from, to });
  }
  const totals = featuresByDay.map(({ size }) => size);
  const hidden = totals.map(
    (total, day) => total - bars.filter(({ from, to }) => from <= day && day <= to).length,
  );
  return { bars, totals, hidden };
}
