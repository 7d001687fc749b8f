import "./timeline.css";
import type { Row } from "../../api.ts";
import { IconButton, Pager, parseOffset, SearchBox, SegmentedControl } from "../../components/controls.tsx";
import { Badge, Card, Heading, type Page } from "../../components/layout.tsx";
import { EmptyState, QueryResult } from "../../components/states.tsx";
import { formatCount, formatLongDate, formatTime } from "../../format.ts";
import { useQuery } from "../../query.ts";
import { buildFeatureHref, buildHref, buildNoteHref, type Params, updateRoute } from "../../route.ts";
import { describeEvent } from "./event-kinds.ts";
import { Scrubber } from "./scrubber.tsx";

type Event = Row<"log">;

const PAGE_SIZE = 50;
const LINKS = new Map([
  ["note", buildNoteHref],
  ["feature", buildFeatureHref],
]);

function Subjects({ event, titles }: { event: Event; titles: Map<string, string> }) {
  const buildEntityHref = LINKS.get(event.type.replace(/\..*/, ""));
  return (
    <span class="subjects">
      {event.entities.map((id, index) => {
        const name = (index === 0 && event.summary) || titles.get(id) || <code>{id}</code>;
        return buildEntityHref ? (
          <a key={id} href={buildEntityHref(id)}>
            {name}
          </a>
        ) : (
          <span key={id}>{name}</span>
        );
      })}
      {event.entity_count && (
        <span class="muted">and {formatCount(event.entity_count - event.entities.length)} more</span>
      )}
      {event.void && <Badge tone="red">void: {event.void}</Badge>}
      {event.unknown && <Badge>from a later version</Badge>}
      {event.future && <Badge tone="amber">stamped in the future</Badge>}
    </span>
  );
}

function Days({ events }: { events: Event[] }) {
  // Events contain only a feature's ID, which is displayed if the role cannot list features.
  const range = { since: events.at(-1)?.at, until: events[0]?.at };
  const features = useQuery("features", { ...range, limit: 500, budget: 100_000 }).value?.data ?? [];
  const titles = new Map(features.map(({ id, title }) => [id, title]));
  for (const {
    entities: [id],
    summary,
  } of events)
    if (id && summary) titles.set(id, summary);
  return (
    <>
      {[...Map.groupBy(events, ({ at }) => formatLongDate(at))].map(([day, dayEvents]) => (
        <Card key={day} title={day}>
          <ol class="events">
            {dayEvents.map((event) => {
              const { title, tone } = describeEvent(event);
              return (
                <li key={event.id}>
                  <time
                    class="muted"
                    dateTime={event.at}
                    title={`${event.at}, ${event.id}, on ${event.device}`}
                  >
                    {formatTime(event.at)}
                  </time>
                  <strong class="dotted" data-tone={tone}>
                    {title}
                  </strong>
                  <Subjects event={event} titles={titles} />
                  <span class="author muted ellipsis">{event.author}</span>
                  <IconButton
                    icon="rewind"
                    label="Go back to this moment"
                    onClick={() => updateRoute({ as_of: event.at, offset: undefined })}
                  />
                </li>
              );
            })}
          </ol>
        </Card>
      ))}
    </>
  );
}

function View({ type = "", author, entity, offset, as_of }: Params) {
  const activity = useQuery("activity", {});
  const log = useQuery("log", {
    type,
    author,
    entity,
    as_of,
    limit: PAGE_SIZE,
    offset: parseOffset(offset),
    budget: 50_000,
  });
  return (
    <>
      <Heading title="Timeline" description="Who did what and when, straight from the log." />
      <QueryResult query={activity}>
        {({ data }) => data.length > 0 && <Scrubber periods={data} asOf={as_of} />}
      </QueryResult>
      <div class="spread filters">
        <SegmentedControl
          param="type"
          label="Kind of event"
          value={type}
          options={[
            ["", "All"],
            ["note", "Notes"],
            ["feature", "Features"],
            ["schema", "Schemas"],
          ]}
        />
        <SearchBox
          param="author"
          label="Author"
          isExact
          suggestions={[...new Set(log.value?.data.flatMap((event) => event.author ?? []))]}
        />
      </div>
      {entity && (
        <p class="banner" data-tone="accent">
          <span>
            Only events for <code>{entity}</code>
          </span>
          <a href={buildHref({ entity: undefined, offset: undefined })}>Show all</a>
        </p>
      )}
      <QueryResult query={log}>
        {({ data, meta }) => (
          <>
            {data.length > 0 ? (
              <Days events={data} />
            ) : (
              <EmptyState
                title="No events"
                description={
                  type || author || entity || as_of
                    ? "Try a later moment, or fewer filters."
                    : "Every change will be listed here."
                }
              />
            )}
            <Pager pageSize={PAGE_SIZE} nextOffset={meta.next_offset} />
          </>
        )}
      </QueryResult>
    </>
  );
}

export const timelinePage: Page = {
  path: "timeline",
  title: "Timeline",
  icon: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14M10 6.5V10l2.5 1.5",
  View,
};
