import * as z from "zod";
import { type Connector, resource } from "../connector-sdk/index.ts";
import { reportUnknownIds } from "./unknown-ids.ts";

const recordSchema = z.record(z.string(), z.unknown());
const defineListParameter = (description: string) =>
  z
    .string()
    .min(1)
    .overwrite((text) => text.toLowerCase().replace(/\s/g, ""))
    .describe(description);

export const coingecko: Connector = {
  name: "coingecko",
  version: "1.0.0",
  baseUrl: "https://api.coingecko.com/api/v3",
  authHeader: (secret, { hostname }) => [
    hostname.startsWith("pro-api.") ? "x-cg-pro-api-key" : "x-cg-demo-api-key",
    secret,
  ],
  resources: {
    prices: resource({
      description: "Current prices of coins, with 24-hour change and market cap.",
      params: z.object({
        ids: defineListParameter("Coin ids, such as bitcoin,ethereum"),
        vs_currencies: defineListParameter("Currencies, such as usd,eur"),
      }),
      freshness: 300,
      async run(params, call) {
        const query = { ...params, include_24hr_change: true, include_market_cap: true };
        const reply = await call.http.json(["simple", "price"], z.record(z.string(), recordSchema), {
          query,
        });
        const prices = Object.entries(reply);
        reportUnknownIds(
          params.ids,
          Object.keys(reply),
          (ids) => `No coin has the id ${ids}; use a name such as bitcoin, not a ticker symbol`,
          call,
        );
        reportUnknownIds(
          params.vs_currencies,
          Object.values(reply).flatMap(Object.keys),
          (currencies) => `No price in ${currencies}`,
          call,
        );
        return prices.map(([id, marketData]) => ({ id, ...marketData }));
      },
    }),
    coin: resource({
      description: "One coin's description, links and market data.",
      params: z.object({ id: defineListParameter("The coin's id") }),
      summary: ["id", "name", "symbol", "market_cap_rank", "market_data.current_price.usd"],
      freshness: 1800,
      async run({ id }, { http }) {
        const query = { localization: false, tickers: false, community_data: false, developer_data: false };
        return [await http.json(["coins", id], recordSchema, { query })];
      },
    }),
    trending: resource({
      description: "The coins most searched for in the last day.",
      params: z.object({}),
      summary: ["id", "name", "symbol", "market_cap_rank", "score"],
      freshness: 900,
      async run(_params, { http }) {
        const { coins } = await http.json(
          ["search", "trending"],
          z.object({ coins: z.array(z.object({ item: recordSchema })) }),
        );
        return coins.map(({ item }) => item);
      },
    }),
  },
};
