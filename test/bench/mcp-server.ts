import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { z } from "zod";
import { getResidentMegabytes, type Timed } from "./node-process.ts";
import type { ProcessOptions } from "./temp-directory.ts";

export interface McpServer {
  pid: number;
  /** Times only the round trip. Rejects if the tool returns an error or the reply does not match `schema`. */
  callTool<Reply>(
    tool: string,
    input: Record<string, unknown>,
    schema: z.ZodType<Reply>,
  ): Promise<Timed<Reply> & { bytes: number }>;
  getResidentMegabytes(): number;
  close(): Promise<void>;
}

/** Uses the client's default handshake, because version negotiation would start each server twice. */
export async function startMcpServer(args: string[], { cwd, env }: ProcessOptions): Promise<McpServer> {
  const command = process.execPath;
  const transport = new StdioClientTransport({ command, args, cwd, env, stderr: "pipe" });
  let diagnostics = "";
  transport.stderr?.on("data", (chunk) => {
    diagnostics = `${diagnostics}${chunk}`.slice(-2000);
  });
  const throwFailure = (action: string, cause: unknown): never => {
    throw new Error(`${action} failed in ${args.join(" ")}: ${cause}\n${diagnostics}`);
  };

  const client = new Client({ name: "harbor-bench", version: "1.0.0" });
  await client.connect(transport).catch((error) => throwFailure("Handshake", error));

  return {
    pid: transport.pid ?? throwFailure("Startup", "the transport has no process ID"),
    async callTool(tool, input, schema) {
      const startTime = performance.now();
      const result = await client
        .callTool({ name: tool, arguments: input })
        .catch((error) => throwFailure(tool, error));
      const ms = performance.now() - startTime;
      const texts = result.content.flatMap((block) => (block.type === "text" ? block.text : []));
      const [text = ""] = texts;
      const reply = result.isError || !text ? undefined : schema.safeParse(JSON.parse(text));
      return reply?.success
        ? { ms, value: reply.data, bytes: Buffer.byteLength(texts.join("")) }
        : throwFailure(tool, text.slice(0, 2000));
    },
    getResidentMegabytes: () => getResidentMegabytes(transport.pid),
    close: () => client.close(),
  };
}
