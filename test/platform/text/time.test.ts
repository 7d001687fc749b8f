import { expect, onTestFinished, test, vi } from "vitest";
import { parseDate, parseTime } from "../../../src/platform/text/index.ts";

const formatIsoTime = (millis) => new Date(millis).toISOString();

function setTimeZone(zone) {
  vi.stubEnv("TZ", zone);
  onTestFinished(() => vi.unstubAllEnvs());
}

test.each([
  [
    "2026-05-31T14:00:00.000Z",
    [
      "2026-05-31 14:00",
      "2026-05-31T16:00:00+0200",
      "2026-05-31 14:00:00 UTC",
      "1780236000",
      "1780236000000",
      "Sun, 31 May 2026 14:00:00 GMT",
      "5/31/2026 2:00 PM",
      "31.05.2026 14:00",
    ],
  ],
  [
    "2026-05-31T00:00:00.000Z",
    ["2026-05-31", "20260531", "2026/05/31", "31 May 2026", "May 31, 2026", "31/05/2026"],
  ],
])("parses dates as %s regardless of the local time zone", async (expected, inputs) => {
  setTimeZone("Asia/Tokyo");
  for (const text of inputs) expect(formatIsoTime(await parseDate(text, "f")), text).toBe(expected);
});

test.each(["03/04/2026", "3.4.2026", "31/05/26", "2026-02-30", "May 31", "202605311400", "2026-05-31 or so"])(
  "rejects the invalid or ambiguous date %s",
  (text) => expect(parseDate(text, "created_at")).rejects.toThrow(`created_at: "${text}"`),
);

test("subtracts a duration from the current time", async () => {
  const cases = { now: 0, "90s": 90, "1h30m": 5400, "2d ago": 172_800, "1w": 604_800 };
  for (const [text, seconds] of Object.entries(cases))
    expect(await parseTime(text, "f", 1e12)).toBe(1e12 - seconds * 1000);
  for (const text of ["5", "-1d", "3 parsecs"])
    await expect(parseTime(text, "since", 1e12)).rejects.toThrow("since");
});

test("parses a date in the local time zone, including on a daylight saving transition", async () => {
  setTimeZone("Europe/Berlin");
  for (const text of ["2026-03-29", "29 March 2026"]) {
    expect(formatIsoTime(await parseTime(text, "f", 0))).toBe("2026-03-28T23:00:00.000Z");
    expect(formatIsoTime(await parseTime(text, "f", 0, "end"))).toBe("2026-03-29T21:59:59.999Z");
  }
});
