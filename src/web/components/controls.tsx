/** Each control sets one parameter in the URL hash and resets `offset`. */
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { buildHref, updateRoute, useRoute } from "../route.ts";
import { Icon, type IconName } from "./icon.tsx";

const DEBOUNCE_MS = 150;

type Options = [value: string, label: string][];

export function Select({
  param,
  label,
  emptyLabel,
  options,
}: {
  param: string;
  label: string;
  emptyLabel: string;
  options: Options;
}) {
  const value = useRoute().params[param] ?? "";
  const unlistedOptions: Options =
    value && !options.some(([optionValue]) => optionValue === value) ? [[value, value]] : [];
  return (
    <select
      aria-label={label}
      value={value}
      onChange={(event) => updateRoute({ [param]: event.currentTarget.value, offset: undefined })}
    >
      {[["", emptyLabel], ...unlistedOptions, ...options].map(([optionValue, text]) => (
        <option key={optionValue} value={optionValue}>
          {text}
        </option>
      ))}
    </select>
  );
}

export const SegmentedControl = ({
  param,
  label,
  value,
  options,
}: {
  param: string;
  label: string;
  value: string;
  options: Options;
}) => (
  <nav class="segments" aria-label={label}>
    {options.map(([optionValue, text]) => (
      <a
        key={optionValue}
        href={buildHref({ [param]: optionValue, offset: undefined })}
        aria-current={optionValue === value}
      >
        {text}
      </a>
    ))}
  </nav>
);

/** The "/" key focuses it. Updates `param` while typing (debounced), or only on commit if `isExact` is true. */
export function SearchBox({
  param,
  label,
  suggestions,
  isExact,
}: {
  param: string;
  label: string;
  suggestions?: string[] | undefined;
  isExact?: boolean;
}) {
  const value = useRoute().params[param] ?? "";
  const [draftText, setDraftText] = useState<string>();
  const input = useRef<HTMLInputElement>(null);
  const datalistId = useId();
  const commitText = (text: string) => {
    if (text !== value)
      updateRoute({ [param]: text, offset: undefined }, value && !isExact ? "replace" : "push");
    setDraftText(undefined);
  };
  useEffect(() => {
    if (draftText === undefined || isExact) return;
    const timer = setTimeout(() => commitText(draftText), DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [draftText]);
  useEffect(() => {
    const handleShortcut = (event: KeyboardEvent) => {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      input.current?.focus();
    };
    addEventListener("keydown", handleShortcut);
    return () => removeEventListener("keydown", handleShortcut);
  }, []);
  return (
    <label class="search">
      <Icon name="search" />
      <input
        ref={input}
        type="search"
        aria-label={label}
        placeholder={label}
        list={suggestions && datalistId}
        value={draftText ?? value}
        onInput={(event) => setDraftText(event.currentTarget.value)}
        onChange={(event) => commitText(event.currentTarget.value)}
      />
      <kbd>/</kbd>
      <datalist id={datalistId}>
        {suggestions?.map((optionValue) => (
          <option key={optionValue} value={optionValue} />
        ))}
      </datalist>
    </label>
  );
}

export const IconButton = ({ icon, label, onClick }: { icon: IconName; label: string; onClick(): void }) => (
  <button type="button" class="quiet" aria-label={label} title={label} onClick={onClick}>
    <Icon name={icon} />
  </button>
);

export const parseOffset = (text: string | undefined) => Math.max(0, Number.parseInt(text ?? "", 10) || 0);

export function Pager({ pageSize, nextOffset }: { pageSize: number; nextOffset: number | undefined }) {
  const offset = parseOffset(useRoute().params.offset);
  if (offset === 0 && nextOffset === undefined) return null;
  const createPageHandler = (targetOffset: number | undefined) => (event: Event) => {
    updateRoute({ offset: targetOffset || undefined });
    if (event.target instanceof Element) event.target.closest(".stack")?.scrollIntoView();
  };
  return (
    <nav class="pager" aria-label="Results">
      <button
        type="button"
        disabled={offset === 0}
        onClick={createPageHandler(Math.max(0, offset - pageSize))}
      >
        Previous
      </button>
      <span class="muted">Page {Math.ceil(offset / pageSize) + 1}</span>
      <button type="button" disabled={nextOffset === undefined} onClick={createPageHandler(nextOffset)}>
        Next
      </button>
    </nav>
  );
}
