import { once } from "node:events";
import http from "node:http";
import { onTestFinished } from "vitest";

/**
 * Starts a loopback server that records requests. The return value of `handleRequest` is the response body,
 * JSON-encoded unless it is a string or Buffer. If it is undefined, `handleRequest` must end the response.
 */
export async function startHttpMock(handleRequest) {
  const requests = [];
  const server = http.createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    const recordedRequest = { method: request.method, url: request.url, headers: request.headers, body };
    requests.push(recordedRequest);
    const value = await handleRequest(recordedRequest, response);
    if (value !== undefined)
      response.end(typeof value === "string" || Buffer.isBuffer(value) ? value : JSON.stringify(value));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  return { host, url: `http://${host}`, requests };
}
