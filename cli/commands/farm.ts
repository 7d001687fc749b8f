import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { HarborError } from "../../schemas/envelope.ts";
import { time } from "../../schemas/fields.ts";
import { parseInput } from "../../src/core/operation/index.ts";
import { formatCount, formatDuration, parseDuration } from "../../src/platform/text/index.ts";
import {
  connectFarm,
  type FarmStatus,
  forageCrop,
  getFarmStatus,
  harvestCrop,
  loadReceiver,
  plantCrop,
  reportEvent,
  setFarmVisibility,
  visitFarm,
} from "../../src/workflows/farm/index.ts";
import { serveHttp } from "../address.ts";
import { type Command, createCommand, defineCommand } from "../command.ts";
import { formatFarm, formatPlot } from "../farm-text.ts";
import { createInterruptSignal } from "../interrupt.ts";

const CLEAR_SCREEN = "\x1b[H\x1b[J";

const watchInput = z.strictObject({
  interval: time.default("1s").describe("Time between redraws"),
  no_clear: z.boolean().optional().describe("Do not clear the screen between redraws"),
});

const watchCommand: Command<FarmStatus> = {
  operation: { description: "Show the farm, and keep it up to date until Ctrl-C.", input: watchInput },
  example: "harbor farm watch",
  async run(input, { call, printEnvelope, format, runtime }) {
    const { interval, no_clear } = parseInput(watchInput, input);
    const intervalMs = await parseDuration(interval, "interval");
    if (intervalMs < 1000) throw new HarborError("invalid_input", "interval must be at least 1s");
    runtime.startSyncWatcher();
    for (
      const signal = createInterruptSignal();
      !signal.aborted;
      await sleep(intervalMs, undefined, { signal }).catch(() => {})
    ) {
      const envelope = await call(getFarmStatus, {});
      if (envelope.errors.length > 0) return envelope;
      if (process.stdout.isTTY && format === "text" && !no_clear) process.stdout.write(CLEAR_SCREEN);
      await printEnvelope(envelope);
    }
    return undefined;
  },
  text: ({ data }) => data.map(formatFarm).join(),
};

const receiverInput = z.strictObject({
  port: z.int().min(0).max(65_535).optional().describe("Port, if not the last one used; 0 picks a free port"),
});

const receiverCommand: Command<Record<string, string>> = {
  operation: {
    description: "Receive clients' OTLP logs on 127.0.0.1, to count their tokens.",
    input: receiverInput,
  },
  example: "harbor farm telemetry serve",
  async run(input, { runtime, caller, printEnvelope }) {
    const { publishReceiverSettings, createReceiverApp, loadReceiverSettings } = await loadReceiver();
    const { home } = runtime.resources.log;
    const { port, token } = loadReceiverSettings(home);
    const stop = once(createInterruptSignal(), "abort");
    const app = createReceiverApp(token, (work) => runtime.withContext(caller, work));
    const server = await serveHttp(String(parseInput(receiverInput, input).port ?? port), app.fetch);
    await printEnvelope({ data: [publishReceiverSettings(home, server.port, token)], meta: {}, errors: [] });
    await stop;
    await server.close(() => runtime.waitUntilIdle());
    return undefined;
  },
  text: ({ data: [row] }) =>
    `Listening at ${row?.endpoint}.\n\nFor Codex, in ${row?.config_path}:\n\n${row?.config_snippet}\n\nFor Claude Code, in ${row?.claude_config_path}:\n\n${row?.claude_config_snippet}`,
};

const formatBalance = (profile?: { coins: number }) =>
  `You have ${formatCount(profile?.coins ?? 0, "coin")}.`;
const DUPLICATE_MESSAGE = "Duplicate request; nothing changed.";

export const commands = {
  "farm status": createCommand(getFarmStatus, {
    text: ({ data }) => data.map(formatFarm).join(),
  }),
  "farm watch": defineCommand(watchCommand),
  "farm plant": createCommand(plantCrop, {
    text: ({ data: [row] }) =>
      row?.duplicate
        ? DUPLICATE_MESSAGE
        : `Planted ${row?.crop_type} in plot ${row?.plot_index}; it is ripe in ${formatDuration(row?.remaining_seconds ?? 0)}. ${formatBalance(row?.profile)}`,
  }),
  "farm harvest": createCommand(harvestCrop, {
    text: ({ data: [row] }) =>
      row?.duplicate
        ? DUPLICATE_MESSAGE
        : `Harvested ${row?.crop_type} for ${row?.reward} coins and ${row?.xp} XP. ${formatBalance(row?.profile)}`,
  }),
  "farm friends": createCommand(setFarmVisibility, {
    text: ({ data: [row] }) =>
      row?.is_open
        ? `The farm is open to those who have the code ${row.farm_code}.`
        : "The farm is closed to friends.",
  }),
  "farm connect": createCommand(connectFarm, {
    text: ({ data: [row] }) => `${row?.display_name} (${row?.farm_code}) is your neighbour.`,
  }),
  "farm visit": createCommand(visitFarm, {
    text: ({ data }) =>
      data
        .flatMap((farm) => [
          `${farm.display_name} · level ${farm.level}`,
          "",
          ...farm.plots.map(formatPlot),
          "",
          ...farm.session_crops.map((crop) => `  🌸 ${crop.display_name} (${crop.rarity})`),
        ])
        .join("\n"),
  }),
  "farm forage": createCommand(forageCrop, {
    text: ({ data: [row] }) =>
      `Took a clipping of ${row?.crop_type} for ${row?.reward} coins. ${formatBalance(row?.profile)}`,
  }),
  "farm event": createCommand(reportEvent, {
    text: ({ data: [row] }) => (row?.accepted ? "Counted." : DUPLICATE_MESSAGE),
  }),
  "farm telemetry serve": defineCommand(receiverCommand),
};
