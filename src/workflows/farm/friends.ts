/** Operations on other accounts' farms, which are read from shared blobs on a common relay. */

import * as z from "zod";
import {
  CLIPPING_REWARD,
  type Farm,
  farmView,
  getDeduplicationKey,
  getRipeTime,
  MAX_VISITORS,
  type Planting,
} from "../../../projections/farm/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { FARM, publicFarm } from "../../../schemas/farm.ts";
import type { SyncAccount } from "../../../schemas/sync.ts";
import { type Context, defineOperation, toProblem } from "../../core/operation/index.ts";
import { syncFiles } from "../../core/sync-scope/index.ts";
import { formatIsoTime } from "../../platform/text/index.ts";
import { syncNow, withRemote } from "../../sync/engine/index.ts";
import {
  AccountKey,
  connectRemote,
  deriveFarmCode,
  deriveFarmSecret,
  FarmKey,
  RemoteError,
} from "../../sync/remote/index.ts";
import { FARM_TOOL, OPEN_TOOL, recordFarmAction, toFarmProfile } from "./actions.ts";
import { plotIndex } from "./plots.ts";
import { getFarmName, toPlotRows, toRevealedCropRow } from "./rows.ts";

const farmCode = z
  .string()
  .overwrite((text) => text.replace(/[\s-]/g, "").toUpperCase())
  .regex(/^[A-Z0-9]{8}$/, "must be 8 letters and digits")
  .describe("A friend's code");

const friendInput = z.strictObject({ farm_code: farmCode });

function getRelayAccount(home: string): SyncAccount | undefined {
  const syncAccount = syncFiles.account(home).read();
  return syncAccount && !syncAccount.disabled && "relay" in syncAccount.location ? syncAccount : undefined;
}

/** Returns null if this device has no account on a relay. */
export function getOwnFarmCode(home: string): string | null {
  const syncAccount = getRelayAccount(home);
  return syncAccount ? deriveFarmCode(new AccountKey(syncAccount.key)) : null;
}

function requireRelay({ log }: Context): SyncAccount {
  const syncAccount = getRelayAccount(log.home);
  if (syncAccount) return syncAccount;
  throw new HarborError(
    "conflict",
    "Farm friends require a relay, and this device does not sync through one",
    'Run "harbor cloud enable" with the relay that your friend uses.',
  );
}

function requireFriend(code: string, context: Context): SyncAccount {
  if (code === getOwnFarmCode(context.log.home))
    throw new HarborError("conflict", `farm_code: ${code} is this farm's own code`);
  return requireRelay(context);
}

async function connectToFarm(code: string, context: Context) {
  const syncAccount = requireFriend(code, context);
  const key = new FarmKey(await deriveFarmSecret(code));
  const account = await withRemote(syncAccount, async (remote) => remote.resolveAlias?.(key.alias));
  if (!account)
    throw new HarborError(
      "not_found",
      `farm_code: no farm on your relay has the code ${code}`,
      "Check the code. You and your friend must sync through the same relay.",
    );
  // The seed is equal on all devices of this account, so they count as one visitor, and differs for each farm.
  const accountKey = new AccountKey(syncAccount.key);
  const seed = accountKey.deriveId(`visitor ${code} 1`) + accountKey.deriveId(`visitor ${code} 2`);
  const authClient = await connectRemote(syncAccount.location);
  async function claimBlob(blobId: string, messages: { notFound: string; exhausted?: string }) {
    return authClient.claim({ account: account ?? "", seed }, blobId, "farm").catch((error) => {
      if (!(error instanceof RemoteError && error.reason.endsWith("_drop"))) throw error;
      throw error.reason === "used_drop"
        ? new HarborError("conflict", messages.exhausted ?? messages.notFound)
        : new HarborError("not_found", messages.notFound);
    });
  }
  return { key, claimBlob };
}

async function fetchNeighbourFarm(code: string, context: Context) {
  const farm = await context.read(farmView);
  requireFriend(code, context);
  if (!farm.getState().neighbours.includes(code))
    throw new HarborError(
      "not_found",
      `farm_code: ${code} is not a neighbour`,
      `Connect first: harbor farm connect ${code}`,
    );
  const { key, claimBlob } = await connectToFarm(code, context);
  const { body } = await claimBlob(key.id, {
    notFound: `${getFarmName(code)} is not open to friends. Its owner opens it with "harbor farm friends on"`,
  });
  const neighbourFarm = key.decrypt("farm", publicFarm, body);
  if (!neighbourFarm)
    throw new HarborError("damaged", `Cannot decrypt farm ${code}: the data is damaged or was modified`);
  return { farm, neighbourFarm, key, claimBlob };
}

function getForageDenialReason(
  code: string,
  planting: Planting | undefined,
  farm: Farm,
  now: number,
): string | undefined {
  if (!planting) return "That plot is empty";
  if (getRipeTime(planting) > now) return `That ${planting.crop} is not ripe yet`;
  if (
    farm.stateMachine.findAppliedEntry(
      getDeduplicationKey({ type: "crop.foraged", data: { code, id: planting.id } }) ?? "",
    )
  )
    return `You have a clipping of that ${planting.crop} already`;
  return undefined;
}

/** Syncs so that friends see the change immediately. A failure is only a warning, because the next sync retries. */
const syncFarmChange = (context: Context) =>
  syncNow(context).then(
    () => {},
    (error) =>
      void context.warnings.add(
        `Friends will see this after the next sync: ${toProblem(error, context.log.home).message}`,
      ),
  );

export const connectFarm = defineOperation({
  description:
    "Make a friend's farm a neighbour. The first time, this opens your own to those who have its code.",
  input: friendInput,
  permission: FARM_TOOL,
  library: "farmConnect",
  cli: {
    path: "farm connect",
    section: "Home",
    arguments: "<farm_code>",
    example: "harbor farm connect K7M2Q9XA",
  },
  async run({ farm_code: code }, context) {
    await connectToFarm(code, context);
    const isKnown = (await context.read(farmView)).getState().neighbours.includes(code);
    if (!isKnown) await context.withLock(FARM, () => recordFarmAction("farm.connected", { code }, context));
    await syncFarmChange(context);
    return { data: [{ farm_code: code, display_name: getFarmName(code) }] };
  },
});

export const setFarmVisibility = defineOperation({
  description: "Open the farm to those who have its code, or close it.",
  input: z.strictObject({ state: z.enum(["on", "off"]).describe("on or off") }),
  library: "farmFriends",
  cli: { path: "farm friends", section: "Home", arguments: "<state>", example: "harbor farm friends on" },
  async run({ state }, context) {
    requireRelay(context);
    const is_open = state === "on";
    if ((await context.read(farmView)).getState().is_open !== is_open)
      await context.withLock(FARM, () => recordFarmAction("farm.shared", { is_open }, context));
    await syncFarmChange(context);
    return { data: [{ farm_code: getOwnFarmCode(context.log.home), is_open }] };
  },
});

export const visitFarm = defineOperation({
  description: "Look at a neighbour's farm.",
  input: friendInput,
  permission: OPEN_TOOL,
  library: "farmVisit",
  cli: {
    path: "farm visit",
    section: "Home",
    arguments: "<farm_code>",
    example: "harbor farm visit K7M2Q9XA",
  },
  async run({ farm_code: code }, context) {
    const { farm, neighbourFarm } = await fetchNeighbourFarm(code, context);
    const now = context.now();
    const plots = toPlotRows(neighbourFarm.plots, now).map((row) => {
      const planting = neighbourFarm.plots.find(({ plot }) => plot === row.plot_index);
      return {
        ...row,
        can_forage:
          !getForageDenialReason(code, planting, farm, now) && (planting?.clippings ?? 0) < MAX_VISITORS,
      };
    });
    return {
      data: [
        {
          farm_code: code,
          display_name: getFarmName(code),
          level: neighbourFarm.level,
          plots,
          session_crops: neighbourFarm.revealed.map(toRevealedCropRow),
          server_time: formatIsoTime(now),
        },
      ],
    };
  },
});

export type NeighbourFarm = Awaited<ReturnType<typeof visitFarm.run>>["data"][number];

export const forageCrop = defineOperation({
  description: "Take a clipping of a neighbour's ripe crop.",
  input: friendInput.extend({ plot_index: plotIndex }),
  permission: FARM_TOOL,
  library: "farmForage",
  cli: {
    path: "farm forage",
    section: "Home",
    arguments: "<farm_code> <plot_index>",
    example: "harbor farm forage K7M2Q9XA 0",
  },
  run: ({ farm_code: code, plot_index }, context) =>
    context.withLock(`forage ${code}`, async () => {
      const { farm, neighbourFarm, key, claimBlob } = await fetchNeighbourFarm(code, context);
      const planting = neighbourFarm.plots.find(({ plot }) => plot === plot_index);
      const denialReason = getForageDenialReason(code, planting, farm, context.now());
      if (denialReason || !planting) throw new HarborError("conflict", denialReason ?? "");
      const { id, crop } = planting;
      const { claims } = await claimBlob(key.deriveTicketId(id), {
        notFound: `That ${crop} is gone`,
        exhausted: `${MAX_VISITORS} visitors have had that ${crop} already`,
      });
      const updatedFarm = await context.withLock(FARM, () =>
        recordFarmAction("crop.foraged", { code, id }, context),
      );
      const row = {
        farm_code: code,
        plot_index,
        crop_type: crop,
        reward: CLIPPING_REWARD.coins,
        remaining_clippings: MAX_VISITORS - claims,
      };
      return { data: [{ ...row, profile: toFarmProfile(updatedFarm.getState()) }] };
    }),
});
