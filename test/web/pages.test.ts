import { describe, expect, test } from "vitest";
import { chromiumPath, waitUntilRendered } from "../support/chromium.ts";
import { createGitRepository, createTempHome } from "../support/directories.ts";
import { openLibraryWithNotes } from "../support/harbor.ts";
import { isMissing } from "../support/programs.ts";
import { expectText, startWebServer, useWebApp } from "../support/web-app.ts";
import { recordCall, seededIds, seedHome, TEXT } from "./seed.ts";

const getRegion = (page, name) => page.getByRole("region", { name, exact: true });

/** Waits until a canvas inside `locator` has a non-blank pixel. */
const expectDrawing = (locator) =>
  expect
    .poll(
      () =>
        locator
          .locator("canvas")
          .evaluateAll((canvases) =>
            canvases.some((canvas) =>
              canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean),
            ),
          ),
      { timeout: 15_000 },
    )
    .toBe(true);

async function navigateToHash(page, hash) {
  await page.evaluate((targetHash) => {
    location.hash = `#/${targetHash}`;
    return new Promise((resolve) =>
      addEventListener("hashchange", () => setTimeout(resolve), { once: true }),
    );
  }, hash);
  await waitUntilRendered(page);
}

describe.skipIf(isMissing("Chromium", chromiumPath))("the web app", () => {
  const app = useWebApp(seedHome);

  test("a server started in a repository shows the selected project, or all of them", async () => {
    const { home } = await openLibraryWithNotes([
      { topic: "cart", note: "shop note", project: "example.com/acme/shop" },
      { topic: "theme", note: "blog note", project: "example.com/acme/blog" },
    ]);
    const { url } = await startWebServer(home, ["ui"], {
      cwd: createGitRepository("https://example.com/acme/shop.git"),
    });
    const page = await app.open("memory", { url });
    const noteList = page.getByRole("list", { name: "Notes" });
    await expectText(noteList, "shop note", "blog note");
    await expectText(getRegion(page, "Topics"), "cart", "theme");
    await navigateToHash(page, "memory?project=example.com/acme/blog");
    await expect.poll(() => noteList.textContent()).not.toContain("shop note");
    await expectText(noteList, "blog note");
  });

  test("searches notes and opens a note's history with only the keyboard", async () => {
    const page = await app.open("memory");
    await expectText(
      page.getByRole("list", { name: "Notes" }),
      TEXT.other,
      TEXT.second,
      TEXT.topic,
      TEXT.author,
    );
    await page.keyboard.press("/");
    await page.keyboard.type("second");
    await expectText(page.locator("mark").first(), "second");
    expect(page.url()).toContain("#/memory?q=second");
    await waitUntilRendered(page);
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await expectText(getRegion(page, "Versions"), "Current, shown above", "Superseded", TEXT.first);
    await expectText(getRegion(page, "Related"), "It refers to this note", TEXT.other);
    await expectText(getRegion(page, "History"), "Note superseded", "Note remembered");
    await page.keyboard.press("Escape");
    await page.getByRole("dialog").waitFor({ state: "detached" });
    await expectText(page.locator(":focus"), TEXT.second);
    await page.goBack();
    await expectText(page.getByRole("dialog"), seededIds.second);
  });

  test("renders a feature's calendar bar, receipt and cycle-time charts", async () => {
    const page = await app.open("features?month=2025-03&period=2025-01-01");
    const bar = getRegion(page, "Calendar").getByRole("link", { name: "title" });
    expect(await bar.evaluate(({ textContent, style }) => [textContent, style.gridColumn])).toEqual([
      TEXT.title,
      "1 / 5",
    ]);
    await expectDrawing(getRegion(page, "Each shipped feature"));
    await expectDrawing(getRegion(page, "By model"));
    await expectText(getRegion(page, "Models"), TEXT.model, "3d");

    await page.getByRole("button", { name: "Saturday, March 1," }).focus();
    for (const key of ["ArrowDown", "ArrowLeft", "ArrowLeft", "Enter", "Tab"]) await page.keyboard.press(key);
    await expectText(getRegion(page, "Mar 6, 2025"), "1 feature", TEXT.title);
    await getRegion(page, "Mar 6, 2025").getByRole("link").press("Enter");
    const receipt = page.getByRole("dialog", { name: "Receipt" });
    await expectText(
      receipt,
      TEXT.title,
      TEXT.project,
      TEXT.reason,
      TEXT.other,
      "Cycle3d",
      "Blocked1d",
      "1d over",
    );
    expect(await receipt.getByRole("img").getAttribute("aria-label")).toMatch(
      /^active for 1d, then blocked for 1d, then active for 1d/,
    );
    await page.keyboard.press("Escape");

    await page.getByLabel("Next month").click();
    await expectText(getRegion(page, "Agenda"), "1 feature", "Still going");
    await page.getByLabel("Status").selectOption("shipped");
    await expectText(getRegion(page, "Agenda"), "No features");
  });

  test("renders the graph, and selects nodes from both the list and the canvas", async () => {
    const page = await app.open("graph");
    const nodes = getRegion(page, "Nodes");
    await expectText(nodes, TEXT.other, TEXT.second, TEXT.first, TEXT.topic, "earlier version", "s1");
    await expectDrawing(getRegion(page, "Drawing"));
    await nodes.getByRole("button", { name: "earlier version" }).press("Enter");
    await nodes.getByRole("link", { name: "Start from here" }).press("Enter");
    await expectText(nodes.getByRole("button").first(), TEXT.first);

    await navigateToHash(page, `graph?root=${seededIds.second}&depth=0`);
    await expectDrawing(getRegion(page, "Drawing"));
    const { x, y, width, height } = await page.getByRole("img", { name: "A graph of 1 node," }).boundingBox();
    // The node and its label are centred together.
    await page.mouse.click(x + width / 2, y + height / 2 - 12);
    await expectText(nodes.getByRole("button", { pressed: true }), TEXT.second);
  });

  test("applies the timeline's as_of to the other pages", async () => {
    const page = await app.open("timeline");
    const main = page.getByRole("main");
    await expectText(main, "14 events", "Schema learned", TEXT.title, TEXT.author, "topic <img");
    await page.getByRole("slider").press("Home");
    await expectText(page.locator(".events").first(), "Feature started");
    expect(await page.locator(".events li").count()).toBe(4);
    await page.getByLabel("As of").fill("2025-03-04T18:00");
    await expectText(page.locator(".events li").first(), "Feature blocked");

    await page.getByRole("link", { name: "Features then" }).click();
    await expectText(getRegion(page, "Agenda"), "1 feature", "blocked");
    await page.getByRole("link", { name: "Memory", exact: true }).click();
    await expectText(page.getByRole("list", { name: "Notes" }), TEXT.first);
    await page.getByRole("link", { name: "Return to now" }).click();
    await expectText(page.getByRole("list", { name: "Notes" }), TEXT.second);
  });

  test("shows savings by day and tool with schema versions, and updates after a new call", async () => {
    const page = await app.open("savings");
    await expectText(getRegion(page, "Tools"), TEXT.tool, "90%", "9,000");
    await expectDrawing(getRegion(page, "Tokens saved by day"));
    recordCall(app.home);
    await page.getByText("2 versions").press("Enter");
    await expectText(getRegion(page, "Learned schemas"), "tracker/list", TEXT.other, "Version 1", TEXT.field);
    await expectText(getRegion(page, "Tools"), "18,000");
  });

  test("lists, searches and expands skills, and renders the farm read-only", async () => {
    const page = await app.open("skills?all=1");
    await page.getByText("Read triage").click();
    await expectText(page.getByRole("main"), "awaits approval", TEXT.reason, TEXT.first);
    await page.getByLabel("Search skills").fill("submarine");
    await expectText(page.getByRole("main"), "No skills found");
    await navigateToHash(page, "farm");
    expect(await page.getByRole("button", { name: "Plot 1: tomato, Ripe" }).isDisabled()).toBe(true);
  });

  test("no page overflows at 360 px, and the theme follows the system until overridden", async () => {
    const page = await app.open("", { width: 360 });
    const countOverflowingElements = () =>
      page.evaluate(
        () =>
          [...document.querySelectorAll("html, dialog")].filter(
            (element) => element.scrollWidth > element.clientWidth,
          ).length,
      );
    const hashes = [
      `memory?note=${seededIds.second}`,
      `features?month=2025-03&period=2025-01-01&feature=${seededIds.feature}`,
    ];
    for (const hash of [
      ...hashes,
      "graph?root=plain",
      "timeline?as_of=2025-03-08",
      "savings",
      "skills",
      "farm",
    ]) {
      await navigateToHash(page, hash);
      expect(await countOverflowingElements(), hash).toBe(0);
    }
    const getBackgroundColor = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const lightBackground = await getBackgroundColor();
    await page.emulateMedia({ colorScheme: "dark" });
    await expect.poll(getBackgroundColor).not.toBe(lightBackground);
    await page.getByLabel("Use the light theme").click();
    await page.reload();
    expect(await getBackgroundColor()).toBe(lightBackground);
  });

  test("shows an error for an invalid URL and a placeholder during a pending request", async () => {
    const page = await app.open("graph?root=nothing");
    await expectText(page.getByRole("alert"), 'no note has the id or topic "nothing"');
    await navigateToHash(page, "timeline?as_of=whenever");
    await expectText(page.getByRole("alert"), '"whenever" is not a valid date or time');
    await navigateToHash(page, "features?month=13&day=x&offset=-1&feature=feat_none");
    await expectText(page.getByRole("dialog"), "feature feat_none not found");
    await navigateToHash(page, "elsewhere");
    await expectText(page.getByRole("main"), "Page not found");

    let releaseRequest;
    const requestGate = new Promise((resolve) => {
      releaseRequest = resolve;
    });
    await page.route(/api\/recall/, (route) => requestGate.then(() => route.continue()));
    await page.getByRole("link", { name: "Memory" }).click();
    await page.getByRole("status", { name: "Loading" }).first().waitFor();
    releaseRequest();
    await expectText(page.getByRole("list", { name: "Notes" }), TEXT.second);
  });

  test("shows empty states for a new home, updates after writes and reports a stopped server", async () => {
    const home = createTempHome();
    const { url, child } = await startWebServer(home);
    const page = await app.open("", { url });
    const main = page.getByRole("main");
    const emptyStateTexts = {
      graph: "nothing to draw",
      features: "No features",
      timeline: "No events",
      savings: "No calls",
      memory: "Nothing is remembered",
    };
    for (const [hash, text] of Object.entries(emptyStateTexts)) {
      await navigateToHash(page, hash);
      await expectText(main, text);
    }
    await openLibraryWithNotes(
      Array.from({ length: 21 }, (_, n) => ({
        topic: "t",
        note: `Finding ${n}.`,
        created_at: `20${10 + n}-01-01`,
      })),
      { home },
    );
    await expectText(main, "21 notes", "Finding 20.");
    await page.getByRole("button", { name: "Next" }).click();
    await expectText(main, "Finding 0.", "Page 2");
    child.kill("SIGINT");
    await expectText(page.getByRole("alert"), "Cannot connect to Harbor");
  });
});
