/** MCP Apps: a tool may name a page, which the host shows in a sandboxed frame. */
import fs from "node:fs";
import { createRequire } from "node:module";

export const CARD_TYPE = "text/html;profile=mcp-app";

export const getCardUri = (card: string): string => `ui://harbor/${card}.html`;

/** The page inlines its scripts and styles, because its frame has no network access. */
export const readCard = (card: string): string =>
  fs.readFileSync(createRequire(import.meta.url).resolve(`#cards/${card}.html`), "utf8");
