import { useMemo } from "preact/hooks";
import { formatLocalIso, formatLongDate, formatPlural, formatWeekday } from "../../format.ts";
import { buildFeatureHref, updateRoute } from "../../route.ts";
import { type Feature, STATUS_TONES } from "./status.tsx";
import { layOutWeek, listMondays, listWeekDays } from "./weeks.ts";

const ARROW_KEY_OFFSETS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -7, ArrowDown: 7 };

const formatDayKey = (day: Date) => formatLocalIso(day).slice(0, 10);

function moveFocus(event: KeyboardEvent): void {
  const step = ARROW_KEY_OFFSETS[event.key];
  if (!step) return;
  event.preventDefault();
  const days = [...document.querySelectorAll<HTMLElement>(".day")];
  days[days.findIndex((day) => day.matches(":focus")) + step]?.focus();
}

/** The day grid is a single tab stop. Bars are pointer-only; the agenda has the same links for keyboards. */
export function Calendar({
  features,
  month,
  now,
  selected,
}: {
  features: Feature[];
  month: Date;
  now: Date;
  selected: Date | undefined;
}) {
  const weeks = useMemo(
    () =>
      listMondays(month).map((monday) => ({
        days: listWeekDays(monday),
        ...layOutWeek(features, monday, now),
      })),
    [features, month.getTime(), formatDayKey(now)],
  );
  const visibleDayKeys = weeks.flatMap(({ days }) => days.map(formatDayKey));
  const tabStop = [selected ?? now, month].map(formatDayKey).find((key) => visibleDayKeys.includes(key));
  return (
    <div class="calendar">
      <div class="weekdays eyebrow" aria-hidden="true">
        {weeks[0]?.days.map((day) => (
          <span key={day.getDay()}>{formatWeekday(day)}</span>
        ))}
      </div>
      {weeks.map(({ days, bars, totals, hidden }) => (
        <div class="week" key={days[0]?.getTime()}>
          {days.map((day, index) => {
            const key = formatDayKey(day);
            const isSelected = selected !== undefined && key === formatDayKey(selected);
            return (
              <button
                key={key}
                type="button"
                class={day.getMonth() === month.getMonth() ? "day" : "day outside"}
                style={{ gridColumn: String(index + 1) }}
                tabIndex={key === tabStop ? 0 : -1}
                aria-label={`${formatLongDate(day)}: ${formatPlural(totals[index] ?? 0, "feature")}`}
                aria-current={key === formatDayKey(now) ? "date" : undefined}
                aria-pressed={isSelected}
                onKeyDown={moveFocus}
                onClick={() => updateRoute({ day: isSelected ? undefined : key, offset: undefined })}
              >
                <span class="date">{day.getDate()}</span>
                {hidden[index] ? <span class="more">+{hidden[index]}</span> : null}
              </button>
            );
          })}
          {bars.map(({ feature, lane, from, to }) => (
            <a
              key={feature.id}
              class="bar"
              data-tone={STATUS_TONES[feature.status]}
              style={{ gridRow: String(lane + 2), gridColumn: `${from + 1} / ${to + 2}` }}
              href={buildFeatureHref(feature.id)}
              title={`${feature.title} (${feature.status})`}
              tabIndex={-1}
            >
              {feature.title}
            </a>
          ))}
        </div>
      ))}
    </div>
  );
}
