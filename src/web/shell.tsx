import "./styles/shell.css";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { warningStore } from "./api.ts";
import { Drawer } from "./components/drawer.tsx";
import { Icon } from "./components/icon.tsx";
import type { Page } from "./components/layout.tsx";
import { EmptyState, ErrorState, formatError } from "./components/states.tsx";
import { formatDateTime, parseDate } from "./format.ts";
import { connectionErrorStore } from "./live.ts";
import { Receipt } from "./pages/features/receipt.tsx";
import { PAGES } from "./pages/index.ts";
import { NoteDetail } from "./pages/memory/note-detail.tsx";
import { buildHref, type Params, updateRoute, useRoute } from "./route.ts";
import { useStore } from "./store.ts";
import { selectTheme, themeStore } from "./theme.ts";

function Sidebar({ current }: { current: Page | undefined }) {
  const otherTheme = useStore(themeStore) === "dark" ? "light" : "dark";
  const isOffline = useStore(connectionErrorStore) !== undefined;
  return (
    <header class="sidebar">
      <span class="brand">
        <img src="/assets/icon.svg" alt="" width="28" height="28" />
        Harbor
      </span>
      <nav aria-label="Pages">
        {PAGES.map((page) => (
          <a
            key={page.path}
            href={buildHref({}, page.path)}
            aria-current={page === current ? "page" : undefined}
          >
            <Icon path={page.icon} />
            {page.title}
          </a>
        ))}
      </nav>
      <div class="sidebar-foot">
        <span class="dotted" data-tone={isOffline ? "red" : "green"} role="status">
          {isOffline ? "Offline" : "Live"}
        </span>
        <button
          type="button"
          class="quiet"
          aria-label={`Use the ${otherTheme} theme`}
          onClick={() => selectTheme(otherTheme)}
        >
          <Icon name={otherTheme} />
        </button>
      </div>
    </header>
  );
}

function Banners({ asOf }: { asOf: string | undefined }) {
  const connectionError = useStore(connectionErrorStore);
  const warningText = useStore(warningStore);
  const asOfDate = parseDate(asOf);
  return (
    <>
      {(connectionError || warningText) && (
        <p class="banner" data-tone="red" role="alert">
          {connectionError ? formatError(connectionError) : warningText}
        </p>
      )}
      {asOf && (
        <p class="banner floating" data-tone="amber">
          <span>
            The past, as of <strong>{asOfDate ? formatDateTime(asOfDate) : asOf}</strong>
          </span>
          <a href={buildHref({ as_of: undefined, offset: undefined })}>Return to now</a>
        </p>
      )}
    </>
  );
}

function Content({ page, params }: { page: Page; params: Params }) {
  const [error, retry] = useErrorBoundary();
  return error ? <ErrorState error={error} retry={retry} /> : <page.View {...params} />;
}

export function Shell() {
  const { page: path, params } = useRoute();
  const page = path ? PAGES.find((candidate) => candidate.path === path) : PAGES[0];
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = `${page?.title ?? "Not found"} · Harbor`;
    scrollTo(0, 0);
  }, [page]);
  const { note, feature, as_of } = params;
  return (
    <>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <Sidebar current={page} />
      <main ref={main} tabIndex={-1}>
        <Banners asOf={as_of} />
        {page ? (
          <Content key={page.path} page={page} params={params} />
        ) : (
          <EmptyState title="Page not found" />
        )}
      </main>
      {(note || feature) && (
        <Drawer
          label={note ? "Note" : "Receipt"}
          onClose={() => updateRoute({ note: undefined, feature: undefined })}
        >
          {note ? (
            <NoteDetail key={note} id={note} asOf={as_of} />
          ) : (
            feature && <Receipt key={feature} id={feature} asOf={as_of} />
          )}
        </Drawer>
      )}
    </>
  );
}
