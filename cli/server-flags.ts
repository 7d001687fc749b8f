/** The flags shared by `harbor mcp` and `harbor gateway`. */
import * as z from "zod";
import { type Caller, TOOL_GROUPS } from "../src/core/operation/index.ts";
import { parseHost } from "../src/platform/host-binding.ts";

const words = z.array(z.string()).meta({ parted: "words" });

export const serverInput = z.strictObject({
  tools: words.optional().describe(`Only these groups of tools: ${TOOL_GROUPS.join(", ")}`),
  allow_host: words.optional().describe("Let harbor_http reach this private host; also $HARBOR_ALLOW_HOSTS"),
});

export const listAllowedHosts = (
  { allow_host = [] }: z.output<typeof serverInput>,
  { allowedHosts = [] }: Caller,
): string[] => [...allowedHosts, ...allow_host].map((host) => parseHost(host, "allow_host"));
