import * as fc from "fast-check";
import { expect, test } from "vitest";
import { CROPS } from "../../../projections/farm/index.ts";
import { createTempDirectory } from "../../support/directories.ts";
import { execCli, expectError, expectRows, openTestLibrary } from "../../support/harbor.ts";
import { enableSync, joinAccount, startTestRelay, syncDevices } from "../../support/relay.ts";

function createClock(base = Date.now) {
  let skew = 0;
  const advanceSeconds = (seconds) => {
    skew += seconds * 1000;
  };
  return { now: () => base() + skew, advanceSeconds };
}

const getFarm = async (harbor) => (await expectRows(harbor.farmStatus()))[0];
const plantCrop = (harbor, plot_index, crop_type = "wheat", overrides = {}) =>
  harbor.farmPlant({ plot_index, crop_type, ...overrides });

test("a crop costs coins, ripens and pays once; a rejected action writes nothing", async () => {
  const start = Date.now();
  const { now, advanceSeconds } = createClock(() => start);
  const harbor = await openTestLibrary({ now });
  const key = { idempotency_key: "k" };
  expect(await expectRows(plantCrop(harbor, 0, "tomato", key))).toMatchObject([
    { remaining_seconds: 300, profile: { coins: 18 } },
  ]);
  expect(await expectRows(plantCrop(harbor, 0, "tomato", key))).toMatchObject([
    { duplicate: true, profile: { coins: 18 } },
  ]);
  await expectRows(plantCrop(harbor, 1, "tomato"));
  for (const [call, cause] of [
    [plantCrop(harbor, 0), "already has tomato"],
    [plantCrop(harbor, 2, "carrot"), "costs 8 coins, and the farm has 6"],
    [plantCrop(harbor, 6), "plot_index must be at most 5"],
    [plantCrop(harbor, 2, "rice"), "wheat, carrot, tomato"],
    [plantCrop(harbor, 2, "wheat", key), "another action"],
    [harbor.farmHarvest({ plot_index: 0 }), "s more"],
    [harbor.farmHarvest({ plot_index: 3 }), "is empty"],
    [harbor.farmConnect({ farm_code: "ABCD2345" }), "relay"],
    [harbor.farmEvent({ event: "{" }), "must be a JSON object"],
  ])
    expect((await expectError(call)).message).toContain(cause);
  expect(await expectRows(harbor.log())).toHaveLength(2);
  advanceSeconds(300);
  const harvestPlot = () => expectRows(harbor.farmHarvest({ plot_index: 0, idempotency_key: "h" }));
  expect([await harvestPlot(), await harvestPlot()]).toMatchObject([
    [{ reward: 35 }],
    [{ duplicate: true, profile: { coins: 41, xp: 16 } }],
  ]);
  expect((await execCli(harbor.home, ["farm", "status"])).stdout).toMatch(
    /41 coins.*0 {2}·· empty.*1 {2}🌱 tomato/s,
  );
});

test("concurrent devices converge to one farm that conserves coins and reports void actions", async () => {
  const { now, advanceSeconds } = createClock();
  const first = await openTestLibrary({ now });
  await enableSync(first, { dir: createTempDirectory() });
  const devices = [
    first,
    await joinAccount(first, {}, await openTestLibrary({ now })),
    await joinAccount(first, {}, await openTestLibrary({ now })),
  ];
  const action = fc.tuple(fc.nat(2), fc.nat(9), fc.nat(2), fc.constantFrom(...Object.keys(CROPS)));
  for (const [deviceIndex, kind, plot_index, crop] of await fc.sample(action, { seed: 9, numRuns: 300 })) {
    const device = devices[deviceIndex];
    advanceSeconds(20);
    if (kind === 0) await device.sync();
    else if (kind < 5) await plantCrop(device, plot_index, crop);
    else await device.farmHarvest({ plot_index });
    expect((await getFarm(device)).profile.coins).toBeGreaterThanOrEqual(0);
  }
  await syncDevices(...devices, ...devices);
  const audits = await Promise.all(devices.map((device) => expectRows(device.verify())));
  expect(audits.slice(1)).toEqual([audits[0], audits[0]]);

  const actions = await expectRows(
    first.query({
      sql: "SELECT type, data ->> 'id' AS id, data ->> 'crop' AS crop, void FROM farm_actions",
      budget: 100_000,
    }),
  );
  const [planted, harvested] = ["crop.planted", "crop.harvested"].map((type) =>
    actions.filter((row) => row.type === type && !row.void),
  );
  const getCrop = ({ id }) => CROPS[planted.find((row) => row.id === id).crop];
  const sumField = (list, field) => list.reduce((total, row) => total + getCrop(row)[field], 0);
  expect(new Set(harvested.map(({ id }) => id)).size).toBe(harvested.length);
  expect(harvested.length).toBeGreaterThan(5);
  for (const device of devices)
    expect(await getFarm(device)).toMatchObject({
      profile: { coins: 30 - sumField(planted, "cost") + sumField(harvested, "reward") },
      void_actions: expect.arrayContaining([
        expect.objectContaining({ reason: expect.stringContaining("plot") }),
      ]),
    });
});

test("friends visit and forage through a relay: once each, three at most, while the owner is offline", async () => {
  const { now, advanceSeconds } = createClock();
  const [relayServer, otherRelay] = [await startTestRelay(), await startTestRelay()];
  const [owner, stranger, ...visitors] = await Promise.all(
    Array.from({ length: 6 }, () => openTestLibrary({ now })),
  );
  for (const harbor of [owner, ...visitors]) await enableSync(harbor, relayServer);
  await enableSync(stranger, otherRelay);
  const { farm_code } = (await getFarm(owner)).social;
  const [friend] = visitors;
  await expectRows(plantCrop(owner, 2, "tomato"));
  await expectRows(owner.sync());

  expect((await expectError(stranger.farmConnect({ farm_code }))).hint).toContain("same relay");
  expect(await expectRows(stranger.log())).toEqual([]);
  expect((await expectError(owner.farmVisit({ farm_code }))).message).toContain("own");
  expect((await expectError(friend.farmVisit({ farm_code }))).message).toContain("not a neighbour");
  await expectRows(friend.farmFriends({ state: "off" }));
  for (const harbor of visitors) await expectRows(harbor.farmConnect({ farm_code: farm_code.toLowerCase() }));
  expect((await getFarm(friend)).social.is_open).toBe(false);
  expect((await getFarm(visitors[1])).social.is_open).toBe(true);
  expect((await expectError(friend.farmVisit({ farm_code }))).message).toContain("not open to friends");
  await expectRows(
    owner.farmEvent({ event: '{"external_session_id":"s","event_type":"status","state":"waiting_input"}' }),
  );
  await expectRows(owner.farmFriends({ state: "on" }));
  const foragePlot = (harbor) => harbor.farmForage({ farm_code, plot_index: 2 });
  expect((await expectError(foragePlot(friend))).message).toContain("not ripe");

  advanceSeconds(300);
  const [visitedFarm] = await expectRows(friend.farmVisit({ farm_code }));
  expect(visitedFarm.plots[2]).toMatchObject({ crop_type: "tomato", can_forage: true });
  expect(visitedFarm.session_crops).toEqual([
    expect.objectContaining({ genome: (await getFarm(owner)).session_crops[0].genome }),
  ]);
  expect(JSON.stringify(visitedFarm)).not.toMatch(/coins|receipt/);
  const secondDevice = await joinAccount(friend, {}, await openTestLibrary({ now }));
  for (const harbor of [friend, secondDevice])
    expect(await expectRows(foragePlot(harbor))).toMatchObject([{ reward: 2, remaining_clippings: 2 }]);
  await syncDevices(friend, secondDevice, friend);
  expect((await getFarm(friend)).profile.coins).toBe(32);
  expect((await expectError(foragePlot(friend))).message).toContain("already");
  const race = await Promise.all(visitors.slice(1).map(foragePlot));
  expect(race.map(({ errors }) => errors.length).sort()).toEqual([0, 0, 1]);

  for (const state of ["off", "on"]) await expectRows(owner.farmFriends({ state }));
  const fourth = visitors[1 + race.findIndex(({ errors }) => errors.length > 0)];
  expect((await expectError(foragePlot(fourth))).message).toContain("3 visitors");

  await expectRows(owner.sync());
  expect(await expectRows(owner.listShares())).toEqual([]);
  expect(await expectRows(owner.farmHarvest({ plot_index: 2 }))).toMatchObject([{ reward: 28 }]);
  await expectRows(owner.farmFriends({ state: "off" }));
  expect(await expectError(friend.farmVisit({ farm_code }))).toMatchObject({ code: "not_found" });
});

test("a session revealed on two devices does not displace a void action from the status", async () => {
  const { now, advanceSeconds } = createClock();
  const laptop = await openTestLibrary({ now });
  await enableSync(laptop, { dir: createTempDirectory() });
  const devices = [laptop, await joinAccount(laptop, {}, await openTestLibrary({ now }))];
  for (const device of devices) await expectRows(plantCrop(device, 0));
  advanceSeconds(1);
  for (const external_session_id of ["a", "b", "c"]) {
    const event = JSON.stringify({ external_session_id, event_type: "status", state: "completed" });
    for (const device of devices) await expectRows(device.farmEvent({ event }));
  }
  await syncDevices(...devices, laptop);
  expect((await getFarm(laptop)).void_actions).toMatchObject([{ type: "crop.planted" }]);
});
