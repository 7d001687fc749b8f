import { expect, test } from "vitest";
import { listTools } from "../../../src/app/mcp/tools.ts";
import { loadTools } from "../../../src/app/registry.ts";
import { DEFAULT_TOOL_GROUPS } from "../../../src/core/operation/index.ts";

const defaultTools = listTools(await loadTools(DEFAULT_TOOL_GROUPS));

const listOtherKeys = (object, allowed) => Object.keys(object).filter((key) => !allowed.includes(key));

test.each(defaultTools)("$name has a schema that Gemini, OpenAI and Codex accept", (tool) => {
  const { type, properties, required = [] } = tool.inputSchema;
  expect(tool.name).toMatch(/^[a-z_]{1,63}$/);
  expect(tool.description.length).toBeLessThan(2000);
  expect(type).toBe("object");
  expect(listOtherKeys(tool.inputSchema, ["type", "properties", "required"])).toEqual([]);
  expect(Object.keys(properties)).toEqual(expect.arrayContaining(required));
  for (const [name, property] of Object.entries(properties)) {
    expect(listOtherKeys(property, ["type", "description", "items", "enum"]), name).toEqual([]);
    expect(["string", "integer", "boolean", "array"], name).toContain(property.type);
    expect(property.description, name).not.toBe("");
    expect(property.items, name).toEqual(property.type === "array" ? { type: "string" } : undefined);
  }
});

test("import, export and purge are not exposed as tools", () => {
  expect(defaultTools.filter(({ name }) => /import|export|purge/.test(name))).toEqual([]);
});

test("the default tool definitions stay within their size budget", async () => {
  const size = (tools) => JSON.stringify(tools).length;
  expect(defaultTools.length).toBeLessThanOrEqual(16);
  expect(size(defaultTools)).toBeLessThanOrEqual(10_000);
  expect(size(listTools(await loadTools(["memory"])))).toBeLessThanOrEqual(3500);
});
