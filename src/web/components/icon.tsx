/** Stroked SVG paths in a 20×20 viewBox. */
const ICONS = {
  left: "M12 5l-5 5 5 5",
  right: "M8 5l5 5-5 5",
  close: "M5 5l10 10M15 5L5 15",
  plus: "M10 4v12M4 10h12",
  minus: "M4 10h12",
  fit: "M3 7V3h4M13 3h4v4M17 13v4h-4M7 17H3v-4",
  search: "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M13 13l4 4",
  rewind: "M3.5 10a6.5 6.5 0 1 0 2-4.7L3.5 7.5M3.5 3.5v4h4M10 7v3.5l2 1.5",
  light:
    "M10 7a3 3 0 1 0 0 6 3 3 0 0 0 0-6M10 2v2M10 16v2M2 10h2M16 10h2M4.3 4.3l1.4 1.4M14.3 14.3l1.4 1.4M4.3 15.7l1.4-1.4M14.3 5.7l1.4-1.4",
  dark: "M16.5 12A7 7 0 1 1 8 3.5a6 6 0 0 0 8.5 8.5",
};

export type IconName = keyof typeof ICONS;

export const Icon = (props: { name: IconName } | { path: string }) => (
  <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
    <path d={"name" in props ? ICONS[props.name] : props.path} />
  </svg>
);
