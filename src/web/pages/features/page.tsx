import "./features.css";
import { useMemo } from "preact/hooks";
import { IconButton, Pager, parseOffset, Select } from "../../components/controls.tsx";
import { Card, Heading, Meta, type Page } from "../../components/layout.tsx";
import { EmptyState, QueryResult } from "../../components/states.tsx";
import {
  formatCount,
  formatDate,
  formatDuration,
  formatLocalIso,
  formatMonth,
  formatPlural,
  getProjectName,
  parseDate,
} from "../../format.ts";
import { useQuery } from "../../query.ts";
import { buildFeatureHref, type Params, updateRoute } from "../../route.ts";
import { Calendar } from "./calendar.tsx";
import { CycleTimes } from "./cycle-times.tsx";
import { type Feature, STATUS_TONES, StatusBadge } from "./status.tsx";
import { addDays, addMonths, filterOverlapping, listMondays } from "./weeks.ts";

const MAX_FEATURES = 5000;
const AGENDA_SIZE = 30;

function Agenda({ title, features, offset }: { title: string; features: Feature[]; offset: number }) {
  const end = offset + AGENDA_SIZE;
  return (
    <Card title={title} description={formatPlural(features.length, "feature")}>
      {features.length === 0 && (
        <EmptyState title="No features in this period" command='harbor feature start "…"' />
      )}
      <ul class="list" key={offset}>
        {features.slice(offset, end).map((feature) => (
          <li key={feature.id}>
            <a href={buildFeatureHref(feature.id)}>
              <strong class="clamp">{feature.title}</strong>
              <span class="spread">
                <Meta
                  items={[
                    getProjectName(feature.project),
                    formatDuration(feature.cycle_seconds),
                    feature.over_budget_seconds ? "over budget" : "",
                  ]}
                />
                <StatusBadge status={feature.status} />
              </span>
            </a>
          </li>
        ))}
      </ul>
      <Pager pageSize={AGENDA_SIZE} nextOffset={end < features.length ? end : undefined} />
    </Card>
  );
}

function View({ month: requestedMonth, day, project, status, period, offset, as_of }: Params) {
  const now = parseDate(as_of) ?? new Date();
  const selectedDay = parseDate(`${day}T00:00`);
  const month = addMonths(parseDate(`${requestedMonth}-01T00:00`) ?? now, 0);
  const mondays = listMondays(month);
  const [start = month] = mondays;
  const end = addDays(start, 7 * mondays.length);
  const query = useQuery("features", {
    since: start.toISOString(),
    until: new Date(end.getTime() - 1).toISOString(),
    as_of,
    limit: MAX_FEATURES,
    budget: MAX_FEATURES * 400,
  });
  const allFeatures = query.value?.data;
  const features = useMemo(
    () =>
      (allFeatures ?? []).filter(
        (feature) =>
          (project ?? feature.project) === feature.project && (status ?? feature.status) === feature.status,
      ),
    [allFeatures, project, status],
  );
  const showMonth = (targetMonth?: Date) =>
    updateRoute({
      month: targetMonth && formatLocalIso(targetMonth).slice(0, 7),
      day: undefined,
      offset: undefined,
    });
  const projects = [...new Set(allFeatures?.map((feature) => feature.project))].sort();
  return (
    <>
      <Heading title="Features" description="From start to ship, across every agent and model.">
        <Select
          param="project"
          label="Project"
          emptyLabel="All projects"
          options={projects.map((name) => [name, name])}
        />
        <Select
          param="status"
          label="Status"
          emptyLabel="Any status"
          options={Object.keys(STATUS_TONES).map((name) => [name, name])}
        />
      </Heading>
      <QueryResult query={query}>
        {({ meta }) => (
          <div class="split level">
            <section class="card" aria-label="Calendar">
              <div class="card-head">
                <h2 aria-live="polite">{formatMonth(month)}</h2>
                <div class="row">
                  <IconButton
                    icon="left"
                    label="Previous month"
                    onClick={() => showMonth(addMonths(month, -1))}
                  />
                  <button type="button" onClick={() => showMonth()}>
                    Today
                  </button>
                  <IconButton
                    icon="right"
                    label="Next month"
                    onClick={() => showMonth(addMonths(month, 1))}
                  />
                </div>
              </div>
              <Calendar features={features} month={month} now={now} selected={selectedDay} />
              <p class="legend">
                {Object.entries(STATUS_TONES).map(([name, tone]) => (
                  <span key={name} class="dotted" data-tone={tone}>
                    {formatCount(features.filter((feature) => feature.status === name).length)} {name}
                  </span>
                ))}
                {meta.next_offset &&
                  `These are the ${formatCount(meta.next_offset)} last updated of ${formatCount(meta.total ?? 0)}.`}
              </p>
            </section>
            <Agenda
              title={selectedDay ? formatDate(selectedDay) : "Agenda"}
              features={
                selectedDay
                  ? filterOverlapping(features, selectedDay, addDays(selectedDay, 1), now)
                  : features
              }
              offset={parseOffset(offset)}
            />
          </div>
        )}
      </QueryResult>
      <CycleTimes period={period} project={project} asOf={as_of} />
    </>
  );
}

export const featuresPage: Page = {
  path: "features",
  title: "Features",
  icon: "M5 4.5h10a2 2 0 0 1 2 2V15a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V6.5a2 2 0 0 1 2-2M3 8.5h14M7 2.5v3M13 2.5v3",
  View,
};
