import type { Row } from "../../api.ts";
import { Card } from "../../components/layout.tsx";
import { formatDateTime, formatLocalIso, formatPlural, parseDate } from "../../format.ts";
import { buildHref, updateRoute } from "../../route.ts";

const setAsOf = (asOf: string | undefined) => updateRoute({ as_of: asOf, offset: undefined }, "replace");

/** Sets `as_of` with a slider over a histogram of log activity. The last position is the current time. */
export function Scrubber({ periods, asOf }: { periods: Row<"activity">[]; asOf: string | undefined }) {
  const asOfDate = parseDate(asOf);
  const elapsedPeriodCount = periods.filter(({ until }) => !asOfDate || new Date(until) <= asOfDate).length;
  const maxEventCount = Math.max(...periods.map(({ events }) => events));
  const eventCount = periods.reduce((sum, { events }) => sum + events, 0);
  return (
    <Card title="Go back in time" description={formatPlural(eventCount, "event")}>
      <div class="scrubber">
        <div class="histogram" aria-hidden="true">
          {periods.map(({ since, events }, index) => (
            <span
              key={since}
              class={index < elapsedPeriodCount ? "passed" : ""}
              style={{ height: `${100 * Math.sqrt(events / maxEventCount)}%` }}
            />
          ))}
        </div>
        <input
          type="range"
          aria-label="Moment"
          aria-valuetext={asOfDate ? formatDateTime(asOfDate) : "Now"}
          min={1}
          max={periods.length}
          value={elapsedPeriodCount}
          onInput={({ currentTarget: { valueAsNumber: position } }) =>
            setAsOf(position < periods.length ? periods[position - 1]?.until : undefined)
          }
        />
        <p class="spread meta">
          <time>{periods[0] && formatDateTime(periods[0].since)}</time>
          <time>Now</time>
        </p>
        <div class="row">
          <label class="row">
            As of
            <input
              type="datetime-local"
              step={1}
              value={asOfDate ? formatLocalIso(asOfDate) : ""}
              onChange={({ currentTarget: { value, validity } }) => {
                // Ignores partially typed dates, such as the year 0020, which fail the `min` constraint.
                if (validity.valid) setAsOf(parseDate(value)?.toISOString());
              }}
              min="1970-01-02T00:00"
            />
          </label>
          {asOf && (
            <>
              <a class="button" href={buildHref({}, "memory")}>
                Memory then
              </a>
              <a class="button" href={buildHref({}, "features")}>
                Features then
              </a>
            </>
          )}
        </div>
      </div>
    </Card>
  );
}
