import fs from "node:fs";
import path from "node:path";
import { chromium } from "playwright-core";

export const chromiumPath = ["chromium", "chromium-browser", "google-chrome"]
  .flatMap((name) =>
    (process.env.PATH ?? "").split(path.delimiter).map((directory) => path.join(directory, name)),
  )
  .find((file) => fs.existsSync(file));

/** Launches headless Chromium with its background network requests disabled. */
export const launchChromium = () =>
  chromium.launch({
    executablePath: chromiumPath,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });

/** Resolves once the web app has rendered a page and no element is loading. */
export const waitUntilRendered = (page) =>
  page.waitForFunction(
    () => document.querySelector("main > *") && !document.querySelector("[aria-busy=true]"),
  );
