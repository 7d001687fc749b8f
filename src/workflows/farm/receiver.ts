/** The OTLP receiver's HTTP route, and the client configuration that targets it. */
import { randomBytes, timingSafeEqual } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { receiver } from "../../../schemas/farm.ts";
import type { Context } from "../../core/operation/index.ts";
import { createDirectory, ignoreMissingFile, writeFileAtomically } from "../../platform/filesystem/index.ts";
import { parseJson } from "../../platform/json/index.ts";
import { parseOtlpLogs } from "./otlp.ts";
import { ingestTelemetry } from "./telemetry.ts";

const FILE = "receiver.json";
const HEADER = "x-harbor-receiver-token";
const MAX_BODY_BYTES = 2 << 20;

/** The port and token are persisted so that client configurations stay valid. `port` is 0 before the first start. */
export function loadReceiverSettings(home: string): { port: number; token: string } {
  const text = ignoreMissingFile(() => fs.readFileSync(path.join(home, FILE), "utf8"));
  return (
    receiver.safeParse(parseJson(text ?? "")).data ?? { port: 0, token: randomBytes(24).toString("hex") }
  );
}

export function publishReceiverSettings(home: string, port: number, token: string) {
  createDirectory(home);
  writeFileAtomically(home, FILE, Buffer.from(JSON.stringify({ port, token })));
  const endpoint = `http://127.0.0.1:${port}/v1/logs`;
  const env = {
    CLAUDE_CODE_ENABLE_TELEMETRY: "1",
    OTEL_METRICS_EXPORTER: "none",
    OTEL_LOGS_EXPORTER: "otlp",
    OTEL_LOG_USER_PROMPTS: "0",
    OTEL_EXPORTER_OTLP_LOGS_PROTOCOL: "http/json",
    OTEL_EXPORTER_OTLP_LOGS_ENDPOINT: endpoint,
    OTEL_EXPORTER_OTLP_HEADERS: `${HEADER}=${token}`,
  };
  return {
    endpoint,
    token,
    config_path: "~/.codex/config.toml",
    config_snippet: `[otel]\nlog_user_prompt = false\nexporter = { otlp-http = { endpoint = "${endpoint}", protocol = "json", headers = { "${HEADER}" = "${token}" } } }`,
    claude_config_path: "~/.claude/settings.json",
    claude_config_snippet: JSON.stringify({ env }, null, 2),
  };
}

export function createReceiverApp(
  token: string,
  withContext: <T>(action: (context: Context) => Promise<T>) => Promise<T>,
) {
  const isValidToken = (candidate: Buffer) =>
    candidate.length === token.length && timingSafeEqual(candidate, Buffer.from(token));
  return new Hono()
    .post(
      "/v1/logs",
      async (httpContext, next) => {
        if (!isValidToken(Buffer.from(httpContext.req.header(HEADER) ?? "")))
          return httpContext.json({ message: `Missing or invalid ${HEADER} header` }, 401);
        const isJson =
          /^application\/json\b/i.test(httpContext.req.header("content-type") ?? "") &&
          !httpContext.req.header("content-encoding");
        return isJson
          ? next()
          : httpContext.json({ message: "Only uncompressed application/json is supported" }, 415);
      },
      bodyLimit({ maxSize: MAX_BODY_BYTES }),
      async (httpContext) => {
        const reports = parseOtlpLogs(await httpContext.req.json().catch(() => undefined), Date.now());
        if (!reports)
          return httpContext.json({ message: "The request body is not an OTLP logs payload" }, 400);
        await withContext((context) => ingestTelemetry(reports, context));
        return httpContext.json({ partialSuccess: {} });
      },
    )
    .all("/v1/logs", (httpContext) => httpContext.body(null, 405, { allow: "POST" }));
}
