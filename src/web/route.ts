/** All linkable state is in the URL hash: `#/memory?q=retry&note=mem_…`. */
import { Store, useStore } from "./store.ts";

export type Params = Record<string, string | undefined>;
type Changes = Record<string, string | number | undefined>;

function parseHash(): { page: string; params: Params } {
  const [, page = "", query = ""] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { page, params: Object.fromEntries([...new URLSearchParams(query)].filter(([, value]) => value)) };
}

const routeStore = new Store(parseHash());
addEventListener("hashchange", () => routeStore.set(parseHash()));

export const useRoute = () => useStore(routeStore);

export const buildSearchParams = (values: object): URLSearchParams =>
  new URLSearchParams(
    Object.entries(values).flatMap(([name, value]) =>
      value === undefined || value === "" ? [] : [[name, String(value)]],
    ),
  );

/** Returns the current hash with `changes` applied. If `page` is set, links to it and keeps only `as_of`. */
export function buildHref(changes: Changes, page?: string): string {
  const { params, page: currentPage } = routeStore.value;
  const query = buildSearchParams({ ...(page ? { as_of: params.as_of } : params), ...changes });
  return `#/${page ?? currentPage}${query.size > 0 ? `?${query}` : ""}`;
}

/** Typing and dragging use the "replace" `mode`, so that they add no browser history entries. */
export function updateRoute(changes: Changes, mode: "push" | "replace" = "push"): void {
  history[`${mode}State`](null, "", buildHref(changes));
  routeStore.set(parseHash());
}

/** These two links open a drawer over the current page. */
export const buildNoteHref = (note: string) => buildHref({ note, feature: undefined });
export const buildFeatureHref = (feature: string) => buildHref({ feature, note: undefined });
