/** Yahoo Finance has no official API. These are the endpoints of its own site, which change without notice. */
import * as z from "zod";
import { type Connector, type Http, type HttpRequest, resource } from "../connector-sdk/index.ts";
import { reportUnknownIds } from "./unknown-ids.ts";

const BASE_URL = "https://query1.finance.yahoo.com";
/** Yahoo responds with HTTP 429 unless the user agent has a browser prefix. */
const HEADERS = { "user-agent": "Mozilla/5.0 (compatible; harbor-yahoo/1.0)", accept: "*/*" };

const recordSchema = z.record(z.string(), z.unknown());
const createResultSchema = <Item>(name: string, item: z.ZodType<Item>) =>
  z.object({ [name]: z.object({ result: z.array(item) }) }).transform((reply) => reply[name]?.result ?? []);

/** Quote requests require a cookie and its matching crumb (a CSRF token). */
async function buildRequestWithCrumb(http: Http, query: HttpRequest["query"]): Promise<HttpRequest> {
  const { headers: responseHeaders } = await http.request(
    http.base.origin === BASE_URL ? new URL("https://fc.yahoo.com") : http.base,
    { headers: HEADERS },
  );
  const headers = {
    ...HEADERS,
    cookie: responseHeaders
      .getSetCookie()
      .map((line) => line.split(";")[0])
      .join("; "),
  };
  const { status, text } = await http.request(["v1", "test", "getcrumb"], { headers });
  // Without a crumb, the main request fails with a more specific error.
  return { headers, query: { ...query, crumb: status === 200 ? text.trim() : undefined } };
}

const fetchQuotes = async (symbols: string, http: Http) =>
  http.json(
    ["v7", "finance", "quote"],
    createResultSchema("quoteResponse", recordSchema),
    await buildRequestWithCrumb(http, { symbols }),
  );

/** Unwraps a number encoded as `{raw, fmt}`. A missing number is encoded as `{}`, and becomes null. */
function unwrapNumber(value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  if ("raw" in value) return value.raw;
  return Object.keys(value).length > 0 ? value : null;
}

const QUOTE_FIELDS = [
  "symbol",
  "shortName",
  "regularMarketPrice",
  "regularMarketChange",
  "regularMarketChangePercent",
  "regularMarketVolume",
  "marketCap",
];

export const yahoo: Connector = {
  name: "yahoo",
  version: "1.0.0",
  baseUrl: BASE_URL,
  resources: {
    quote: resource({
      description: "Current quotes of stocks, funds and currencies.",
      params: z.object({ symbols: z.string().min(1).describe("Such as AAPL,MSFT") }),
      summary: QUOTE_FIELDS,
      freshness: 300,
      async run(params, call) {
        const requested = params.symbols.replace(/\s/g, "");
        const results = await fetchQuotes(requested, call.http);
        reportUnknownIds(
          requested,
          results.map(({ symbol }) => String(symbol)),
          (symbols) => `No quote for ${symbols}; use the search resource to find symbols`,
          call,
        );
        return results;
      },
    }),
    summary: resource({
      description: "A company's profile and key figures.",
      params: z.object({ symbol: z.string().describe("Such as AAPL") }),
      summary: [
        "symbol",
        "shortName",
        "sector",
        "industry",
        "marketCap",
        "trailingPE",
        "forwardPE",
        "dividendYield",
        "fiftyTwoWeekHigh",
        "fiftyTwoWeekLow",
      ],
      freshness: 1800,
      async run({ symbol }, { http }) {
        const request = await buildRequestWithCrumb(http, {
          modules: "assetProfile,defaultKeyStatistics,summaryDetail,price",
        });
        const results = await http.json(
          ["v10", "finance", "quoteSummary", symbol],
          createResultSchema("quoteSummary", z.record(z.string(), recordSchema)),
          request,
        );
        return results.map((modules) => {
          const fields = Object.values(modules)
            .flatMap(Object.entries)
            .map(([name, value]) => [name, unwrapNumber(value)]);
          return { symbol, ...Object.fromEntries(fields.filter(([, value]) => value !== null)) };
        });
      },
    }),
    search: resource({
      description: "Find symbols by name.",
      params: z.object({ query: z.string().min(1).describe("A company or a symbol") }),
      summary: ["symbol", "shortname", "quoteType", "exchange", "score"],
      freshness: 1800,
      async run({ query: q }, { http }) {
        const request = { headers: HEADERS, query: { q, quotesCount: 25, newsCount: 0 } };
        return (
          await http.json(["v1", "finance", "search"], z.object({ quotes: z.array(recordSchema) }), request)
        ).quotes;
      },
    }),
    trending: resource({
      description: "Quotes of the symbols most looked up now.",
      params: z.object({ region: z.string().default("US").describe("A country code") }),
      summary: QUOTE_FIELDS,
      freshness: 900,
      async run({ region }, { http }) {
        const schema = createResultSchema(
          "finance",
          z.object({ quotes: z.array(z.object({ symbol: z.string() })) }),
        );
        const [list] = await http.json(["v1", "finance", "trending", region], schema, {
          headers: HEADERS,
          query: { count: 20 },
        });
        return list?.quotes.length ? fetchQuotes(list.quotes.map(({ symbol }) => symbol).join(), http) : [];
      },
    }),
  },
};
