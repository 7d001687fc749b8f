import type { Runtime } from "../runtime.ts";
import type { LaunchOptions } from "./identity.ts";

export { waitForDisconnect } from "./disconnect.ts";
export { exportTools } from "./export.ts";
export { getFirstRoot, Identity, type LaunchOptions } from "./identity.ts";
export { createToolResult, listTools, loadToolRegistry } from "./tools.ts";

/** The SDK is loaded only here, so that the proxy starts without it. */
export async function serveMcp(runtime: Runtime, launch: LaunchOptions, groups?: string[]): Promise<void> {
  await (await import("./stdio.ts")).serveOverStdio(runtime, launch, groups);
}

export const loadServer = () => import("./server.ts");
