import { expect, test, vi } from "vitest";
import { expectRows, openTestLibrary } from "../../support/harbor.ts";
import { startHttpMock } from "../../support/http.ts";

test("close() closes the keep-alive connections of its own instance only", async () => {
  const sockets = [];
  const { url } = await startHttpMock((_request, response) => {
    sockets.push(response.socket);
    response.end("[]");
  });
  const options = { allowHosts: [new URL(url).host] };
  const [first, second] = [await openTestLibrary(options), await openTestLibrary(options)];
  await expectRows(first.fetch({ url }));
  await expectRows(second.fetch({ url }));
  await first.close();
  await vi.waitFor(() => expect(sockets.map(({ destroyed }) => destroyed)).toEqual([true, false]));
});
