import { expect, onTestFinished, test, vi } from "vitest";
import { Runtime } from "../../../src/app/runtime.ts";
import { createRoutes } from "../../../src/app/web-server/routes.ts";
import { createTempHome } from "../../support/directories.ts";

test.each([
  ["refused", 403],
  ["timeout", 504],
  ["internal", 500],
])("a GET that fails with %s has the status %i", async (code, expected) => {
  const runtime = new Runtime({ home: createTempHome(), upkeep: false });
  onTestFinished(() => runtime.close());
  vi.spyOn(runtime, "call").mockResolvedValue({ data: [], meta: {}, errors: [{ code, message: "failed" }] });
  const app = await createRoutes(runtime, {}, "127.0.0.1", "token");
  const response = await app.request("/api/evalCompare?token=token", { headers: { host: "127.0.0.1" } });
  expect(response.status).toBe(expected);
});
