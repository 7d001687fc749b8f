import type { ComponentChildren } from "preact";
import { HarborError } from "../../../schemas/envelope.ts";
import type { Query } from "../query.ts";
import { useRoute } from "../route.ts";

export const formatError = (error: Error) =>
  `${error.message}. ${(error instanceof HarborError && error.hint) || ""}`.trim();

/** An empty state. `command` is a CLI command that creates data for the page. */
export const EmptyState = ({
  title,
  description,
  command,
}: {
  title: string;
  description?: string;
  command?: string;
}) => (
  <div class="empty">
    <strong>{title}</strong>
    {description && <p class="muted">{description}</p>}
    {command && <code>{command}</code>}
  </div>
);

export const ErrorState = ({ error, retry }: { error: Error; retry(): void }) => (
  <div class="empty" role="alert" data-tone="red">
    <strong>Failed to load</strong>
    <p class="muted">{formatError(error)}</p>
    <button type="button" onClick={retry}>
      Try again
    </button>
  </div>
);

const Skeleton = () => (
  <div class="skeleton" role="status" aria-label="Loading" aria-busy="true">
    <span>{useRoute().params.as_of ? "Replaying the log up to the selected time…" : "Loading…"}</span>
  </div>
);

/** Renders a placeholder, the error or the value of `query`. A stale value is dimmed while reloading. */
export function QueryResult<Value>({
  query,
  children,
}: {
  query: Query<Value>;
  children(value: Value): ComponentChildren;
}) {
  const { value, error, isLoading, retry } = query;
  if (error && !isLoading) return <ErrorState error={error} retry={retry} />;
  if (value === undefined) return <Skeleton />;
  return (
    <div class="stack" aria-busy={isLoading}>
      {children(value)}
    </div>
  );
}
