import { once } from "node:events";
import http from "node:http";
import { text as readText } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { createGeminiResponse, WIRE_FORMATS } from "./wire-formats.ts";

/** The reply to a request after the last scripted step, which means that something prolonged the turn. */
export const UNSCRIPTED_REPLY = "UNSCRIPTED REPLY";
const SIDE_REPLY = { text: "<state_snapshot>A summary.</state_snapshot>" };

/**
 * Starts a model on loopback. Each agent request is added to `requests` and answered with the next of `steps`,
 * or by `respond(request)` if that is set and returns a step. `respondWithoutTools(request)` does the same
 * for the requests that are not counted as agent requests.
 */
export async function startMockModel() {
  const model = { url: "", steps: [], requests: [], respond: undefined, respondWithoutTools: undefined };
  const server = http.createServer(async (request, response) => {
    const text = await readText(request);
    const format = WIRE_FORMATS.find(({ pattern }) => pattern.test(request.url));
    if (!format) {
      const body = /:generateContent/.test(request.url)
        ? createGeminiResponse(SIDE_REPLY)
        : { input_tokens: 100, totalTokens: 100 };
      response
        .writeHead(request.method === "POST" ? 200 : 404, { "content-type": "application/json" })
        .end(JSON.stringify(body));
      return;
    }
    const body = JSON.parse(text);
    const record = { path: request.url, headers: request.headers, text, body };
    let step;
    if (format.isAgentTurn(body)) {
      model.requests.push(record);
      step = (await model.respond?.(record)) ?? model.steps.shift() ?? { text: UNSCRIPTED_REPLY };
    } else step = model.respondWithoutTools?.(record) ?? SIDE_REPLY;
    response.writeHead(200, { "content-type": "text/event-stream" }).end(format.encode(step, body));
  });
  // Codex tries a WebSocket first, and falls back at once on this status.
  server.on("upgrade", (_request, socket) =>
    socket.end("HTTP/1.1 426 Upgrade Required\r\ncontent-length: 0\r\n\r\n"),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  model.url = `http://127.0.0.1:${server.address().port}`;
  return model;
}
