export { buildConnector, scaffoldConnector } from "./develop.ts";
export { createConnectorTools, getRawResource, getResource } from "./get.ts";
export { installConnector, listConnectors, uninstallConnector } from "./install.ts";
export { formatToolName, listInstalledConnectors, resolveConnectorCommand } from "./installed.ts";
