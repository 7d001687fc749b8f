import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchChromium, waitUntilRendered } from "./chromium.ts";
import { HARBOR, spawnCli } from "./harbor.ts";

/** Returns text that runs a script or injects an element if a page interprets it as HTML. */
export const buildScriptText = (word) =>
  `${word} <img src=x onerror="ran=1" data-injected><script>ran=1</script>`;

const SERVE_ARGS = ["--json", "--addr", "127.0.0.1:0"];

async function readServerUrl(child) {
  const [line] = await once(createInterface(child.stdout), "line");
  return new URL(JSON.parse(line).data[0].url);
}

/** Starts a web app server for one test. */
export async function startWebServer(home, command = ["ui"], options = {}) {
  const spawned = spawnCli(home, [...command, ...SERVE_ARGS], options);
  return { ...spawned, url: await readServerUrl(spawned.child) };
}

/**
 * Shares one home, server and browser across the enclosing suite. A test that opens a page fails if the page
 * throws, violates its Content Security Policy, requests another origin, or executes `buildScriptText` output.
 */
export function useWebApp(seedHome) {
  const app = { home: "", url: undefined, open: openPage };
  let server;
  let browser;
  let context;
  beforeAll(async () => {
    app.home = fs.mkdtempSync(path.join(os.tmpdir(), "harbor web-"));
    const env = { ...process.env, HARBOR_HOME: app.home };
    server = spawn(process.execPath, [HARBOR, "ui", ...SERVE_ARGS], {
      cwd: os.tmpdir(),
      env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    [app.url, browser] = await Promise.all([readServerUrl(server), launchChromium()]);
    context = await browser.newContext({ locale: "en-US", timezoneId: "UTC" });
    context.setDefaultTimeout(15_000);
  });
  beforeAll(() => seedHome(app.home));
  afterAll(async () => {
    await browser?.close();
    if (server?.kill()) await once(server, "exit");
    await fs.promises.rm(app.home, { recursive: true, force: true, maxRetries: 20 });
  });

  async function openPage(hash, { url = app.url, width = 1280 } = {}) {
    const page = await context.newPage();
    const pageErrors = [];
    page.on("pageerror", (error) => pageErrors.push(error.message));
    page.on("console", (message) => {
      // The browser also logs HTTP error statuses, which the page is expected to handle.
      if (!message.text().startsWith("Failed to load resource")) pageErrors.push(message.text());
    });
    page.on(
      "request",
      (request) => request.url().startsWith(`${url.origin}/`) || pageErrors.push(request.url()),
    );
    onTestFinished(async () => {
      const injected = await page.evaluate(
        () => "ran" in window || !!document.querySelector("[data-injected]"),
      );
      await page.close();
      expect({ faults: pageErrors, injected }).toEqual({ faults: [], injected: false });
    });
    await page.setViewportSize({ width, height: 800 });
    await page.goto(new URL(`#/${hash}`, url).href);
    await waitUntilRendered(page);
    return page;
  }
  return app;
}

/** Waits until the text content of `locator` contains each of `texts` verbatim. */
export async function expectText(locator, ...texts) {
  for (const text of texts)
    await expect
      .poll(() => locator.allTextContents().then(String), { timeout: 15_000, interval: 20 })
      .toContain(text);
}
