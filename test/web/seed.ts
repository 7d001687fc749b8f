import os from "node:os";
import { openHarbor } from "../../src/index.ts";
import { CallJournal } from "../../src/storage/results/index.ts";
import { expectRows } from "../support/harbor.ts";
import { buildScriptText } from "../support/web-app.ts";

export const TEXT = Object.fromEntries(
  ["topic", "first", "second", "other", "author", "model", "title", "project", "reason", "field", "tool"].map(
    (word) => [word, buildScriptText(word)],
  ),
);

export const seededIds = {};

/** Seeds a week of events in March 2025, with script injection payloads in every text field, and one call today. */
export async function seedHome(home) {
  let now;
  const identity = { author: TEXT.author, model: TEXT.model, session: "s1" };
  const harbor = await openHarbor({ home, cwd: os.tmpdir(), upkeep: false, now: () => now, ...identity });
  const callOnDay = async (day, method, input) => {
    now = Date.UTC(2025, 2, day, 12);
    return (await expectRows(harbor[method](input)))[0].id;
  };
  const id = await callOnDay(3, "featureStart", { title: TEXT.title, project: TEXT.project, budget: "2d" });
  await expectRows(
    harbor
      .as({ tenant: "local", user: "local", session: "local" })
      .skillPropose({ name: "triage", trigger: TEXT.reason, steps: [TEXT.first], persist: true }),
  );
  await expectRows(harbor.farmPlant({ plot_index: 1, crop_type: "tomato" }));
  const first = await callOnDay(3, "remember", { topic: TEXT.topic, note: TEXT.first });
  await callOnDay(4, "featureBlock", { id, note: TEXT.reason });
  await callOnDay(5, "featureResume", { id });
  await callOnDay(6, "featureVerify", { id });
  await callOnDay(6, "featureShip", { id });
  const second = await callOnDay(7, "remember", {
    topic: TEXT.topic,
    note: TEXT.second,
    supersedes: [first],
  });
  await callOnDay(7, "remember", { topic: "plain", note: TEXT.other, refs: [second] });
  await callOnDay(8, "featureStart", { title: "Still going", project: "shop", session_id: "s2" });
  for (const summary_fields of [[TEXT.field], ["id", "state"]])
    await callOnDay(9, "schemaLearn", {
      tool_name: "tracker/list",
      summary_fields,
      summary_template: TEXT.other,
    });
  await harbor.close();
  recordCall(home);
  Object.assign(seededIds, { feature: id, first, second });
}

/** Records a call that saved 9,000 tokens. */
export const recordCall = (home) =>
  new CallJournal(home).add({
    at: Date.now(),
    source: "tracker",
    tool: TEXT.tool,
    how: "schema",
    raw_bytes: 40_000,
    sent_bytes: 4000,
  });
