import { Store } from "./store.ts";

type Theme = "light" | "dark";

const darkModeQuery = matchMedia("(prefers-color-scheme: dark)");
const getSystemTheme = (): Theme => (darkModeQuery.matches ? "dark" : "light");

export const themeStore = new Store(getSystemTheme());

function applyTheme(): void {
  const storedTheme = localStorage.getItem("theme");
  const effectiveTheme = storedTheme === "light" || storedTheme === "dark" ? storedTheme : getSystemTheme();
  document.documentElement.style.colorScheme = effectiveTheme;
  themeStore.set(effectiveTheme);
}

applyTheme();
darkModeQuery.addEventListener("change", applyTheme);

/** Selecting the system's theme clears the stored override. */
export function selectTheme(requestedTheme: Theme): void {
  if (requestedTheme === getSystemTheme()) localStorage.removeItem("theme");
  else localStorage.setItem("theme", requestedTheme);
  applyTheme();
}

/** Resolves the CSS custom property `token` to a colour that a canvas accepts. */
export function resolveColor(token: string): string {
  const probe = document.body.appendChild(document.createElement("span"));
  probe.style.color = `var(--${token})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}
