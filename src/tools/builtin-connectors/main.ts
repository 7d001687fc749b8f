/** Entry point of the built-in connectors. The first argument selects one; without it, prints the catalog. */
import { describe, serve } from "../connector-sdk/index.ts";
import { coingecko } from "./coingecko.ts";
import { github } from "./github.ts";
import { postgresql } from "./postgresql.ts";
import { yahoo } from "./yahoo.ts";

const connectors = [coingecko, github, postgresql, yahoo];
const selected = connectors.find(({ name }) => name === process.argv[2]);

if (selected) void serve(selected);
else
  process.stdout.write(
    JSON.stringify(Object.fromEntries(connectors.map((connector) => [connector.name, describe(connector)]))),
  );
