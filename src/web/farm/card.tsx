/** The farm as an MCP Apps card: a page in the host's iframe that acts by calling the server's tools. */
import { App, applyDocumentTheme } from "@modelcontextprotocol/ext-apps/app-with-deps";
import { render } from "preact";
import type { Envelope } from "../../../schemas/envelope.ts";
import type { FarmStatus } from "../../workflows/farm/index.ts";
import "../styles/tokens.css";
import { Farm, type FarmToolCaller } from "./farm.tsx";

/** The polling interval, needed because agents and other devices also change the farm. */
const REFRESH_MS = 30_000;

const app = new App({ name: "Harbor Farm", version: "1.0.0" });

function parseToolResult<Row>({
  content: [block] = [],
}: {
  content?: { type: string; text?: string }[];
}): Row {
  const {
    data: [row],
    errors: [problem],
  }: Envelope<Row> = JSON.parse(block?.text ?? "");
  if (problem || !row) throw new Error([problem?.message, problem?.hint].filter(Boolean).join(". "));
  return row;
}

const renderFarm = (farm: FarmStatus) => render(<Farm farm={farm} callTool={callFarmTool} />, document.body);
const refreshFarm = async () =>
  renderFarm(parseToolResult(await app.callServerTool({ name: "harbor_farm_open", arguments: {} })));

const callFarmTool: FarmToolCaller = async (input) => {
  const result = await app.callServerTool({ name: "harbor_farm", arguments: input });
  await refreshFarm();
  return parseToolResult(result);
};

app.ontoolresult = (result) => {
  try {
    renderFarm(parseToolResult(result));
  } catch (error) {
    render(<p role="alert">{error instanceof Error && error.message}</p>, document.body);
  }
};
app.onhostcontextchanged = ({ theme }) => theme && applyDocumentTheme(theme);

void app.connect().then(() => {
  const theme = app.getHostContext()?.theme;
  if (theme) applyDocumentTheme(theme);
  setInterval(() => document.hidden || refreshFarm().catch(() => {}), REFRESH_MS);
});
