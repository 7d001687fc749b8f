import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { HarborError } from "../../schemas/envelope.ts";
import { defineOperation, parseInput } from "../../src/core/operation/index.ts";
import {
  DEFAULT_LIMITS,
  listAccounts,
  openStore,
  removeAccount,
  type Storage,
  type Store,
  startRelay,
} from "../../sync-server/index.ts";
import { listenOnAddress } from "../address.ts";
import { type Command, createCommand, defineCommand } from "../command.ts";
import { createInterruptSignal } from "../interrupt.ts";
import { formatTable } from "../table.ts";

const storageInput = z.strictObject({
  data: z.string().optional().describe("Data directory; by default the home's path plus -relay"),
  database_url: z
    .string()
    .optional()
    .describe("Store the data in PostgreSQL instead; also $HARBOR_DATABASE_URL"),
});

const relayInput = storageInput.extend({
  addr: z.string().default("127.0.0.1:4738").describe("Listen address"),
  token: z
    .string()
    .trim()
    .min(16)
    .optional()
    .describe("The signup token, if not the stored one; also $HARBOR_SIGNUP_TOKEN"),
  quota: z
    .int()
    .min(1)
    .default(DEFAULT_LIMITS.quotaBytes >> 20)
    .describe("Storage quota per account, in MiB"),
  rate: z
    .int()
    .min(1)
    .default(DEFAULT_LIMITS.requestsPerSecond)
    .describe("Maximum requests per second for each account"),
  connections: z
    .int()
    .min(1)
    .default(DEFAULT_LIMITS.connections)
    .describe("Maximum connections to this process"),
});

function resolveStorage({ data, database_url }: z.output<typeof storageInput>, home: string): Storage {
  const databaseUrl = database_url || process.env.HARBOR_DATABASE_URL;
  return databaseUrl ? { databaseUrl } : { directory: path.resolve(data ?? `${home}-relay`) };
}

/** Opening the store would create a mistyped directory, and report a relay without accounts. */
function requireExistingStorage(storage: Storage): Storage {
  if (!("directory" in storage) || fs.existsSync(storage.directory)) return storage;
  throw new HarborError(
    "not_found",
    `data: directory ${storage.directory} not found`,
    "Pass the directory that the relay was started with.",
  );
}

async function withStore<T>(storage: Storage, work: (store: Store) => Promise<T>): Promise<T> {
  const store = await openStore(storage);
  return work(store).finally(() => store.close());
}

const relayCommand: Command<{ url: string; signup_token: string }> = {
  operation: {
    description: "Run a relay, which forwards encrypted events between devices and cannot read them.",
    input: relayInput,
  },
  example: "harbor relay --addr 127.0.0.1:4738 --data /var/lib/harbor-relay",
  async run(input, { printEnvelope, runtime }) {
    const options = parseInput(relayInput, { token: process.env.HARBOR_SIGNUP_TOKEN, ...input });
    const stop = once(createInterruptSignal(), "abort");
    await withStore(resolveStorage(options, runtime.resources.log.home), async (store) => {
      const limits = {
        quotaBytes: options.quota * 2 ** 20,
        requestsPerSecond: options.rate,
        connections: options.connections,
      };
      const server = await listenOnAddress(options.addr, (host, port) =>
        startRelay({ store, host, port, limits, signupToken: options.token }),
      );
      await printEnvelope({
        data: [{ url: server.url, signup_token: server.signupToken }],
        meta: {},
        errors: [],
      });
      await stop;
      await server.close();
    });
    return undefined;
  },
  text: ({ data: [row] }) =>
    `The relay is listening. To open an account on it:\n\nharbor cloud enable --relay ${row?.url} --token ${row?.signup_token}`,
};

const listRelayAccounts = defineOperation({
  description: "List a relay's accounts.",
  input: storageInput,
  run: async (options, { log }) => ({
    data: await withStore(requireExistingStorage(resolveStorage(options, log.home)), listAccounts),
  }),
});

const removeRelayAccount = defineOperation({
  description: "Delete an account and all its data from a relay. Its devices keep their own.",
  input: storageInput.extend({ account: z.string().describe("The account's id") }),
  async run(options, { log }) {
    await withStore(requireExistingStorage(resolveStorage(options, log.home)), (store) =>
      removeAccount(store, options.account),
    );
    return { data: [{ account: options.account, removed: true }] };
  },
});

export const commands = {
  relay: defineCommand(relayCommand),
  "relay accounts": createCommand(listRelayAccounts, {
    example: "harbor relay accounts --data /var/lib/harbor-relay",
    text: ({ data }) => (data.length > 0 ? formatTable(data) : "The relay has no accounts."),
  }),
  "relay remove": createCommand(removeRelayAccount, {
    arguments: "<account>",
    example: "harbor relay remove 9f2c4e1ab07d4c35a8e6f1d2b3c4a5e6",
    text: ({ data: [row] }) => `Removed ${row?.account}.`,
  }),
};
