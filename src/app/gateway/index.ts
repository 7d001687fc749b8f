export type { Settings } from "./app.ts";

/** The HTTP server and the MCP SDK are loaded only here. */
export const loadGateway = () => import("./app.ts");
