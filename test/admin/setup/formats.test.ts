import * as fc from "fast-check";
import { expect, test } from "vitest";
import { JSON5, JSONC } from "../../../src/admin/setup/json-format.ts";
import { TOML } from "../../../src/admin/setup/toml-format.ts";

const PATH = ["servers", "harbor"];
const ENTRY = { command: 'C:\\Program Files\\"é".exe', args: ["mcp"] };

test("a JSON5 edit preserves every comment and other value, for any array or object layout", async () => {
  const gap = fc.constantFrom("", " ", "\n  ", "\r\n\t", " /* a, } */ ", " // b, ]\n", "\n  // c\n  ");
  const layouts = fc.record({
    gaps: fc.array(gap, { minLength: 8, maxLength: 8 }),
    size: fc.nat(3),
    gone: fc.nat(2),
    isList: fc.boolean(),
    endsInComma: fc.boolean(),
  });
  await fc.assert(
    fc.property(layouts, ({ gaps, size, gone, isList, endsInComma }) => {
      const items = [0, 1, 2]
        .slice(0, size)
        .map((n) => `${gaps[n]}${isList ? n : `k${n}: ${n}`}${gaps[n + 3]}`);
      const inside = `${items.join(",")}${size > 0 && endsInComma ? "," : ""}${gaps[6]}`;
      const text = `{${gaps[7]}servers: ${isList ? `[${inside}]` : `{${inside}}`}}`;
      const getItemPath = (n) => ["servers", isList ? n : `k${n}`];
      const getValuesAndComments = (edited) => [
        Object.values(JSON5.parse(edited).servers),
        edited.match(/\/[/*] \w/g),
      ];
      const [values, comments] = getValuesAndComments(text);
      expect(getValuesAndComments(JSON5.set(text, getItemPath(size), ENTRY))).toEqual([
        [...values, ENTRY],
        comments,
      ]);
      expect(getValuesAndComments(JSON5.remove(text, getItemPath(gone)))).toEqual([
        values.filter((n) => n !== gone),
        comments,
      ]);
    }),
    { numRuns: 1000 },
  );
});

test("a JSON edit uses the file's indentation and line endings", () => {
  expect(JSONC.set('{\r\n\t"a": 1 // one\r\n}', ["b", 0], 2)).toBe(
    '{\r\n\t"a": 1, // one\r\n\t"b": [\r\n\t\t2\r\n\t]\r\n}',
  );
});

test.for([
  "",
  "# only a comment",
  'text = """\n[servers.harbor]\n"""\n\n[[lists]]\nwhen = 1979-05-27\n',
  'servers.other.command = "o" # dotted\r\n[more]\r\n',
  'servers = { other = { command = "o" } }\n',
  "servers = {}\n",
  '[servers]\nother = { command = "o" }\n',
])("adding and removing an entry restores the TOML %j exactly", (text) => {
  const edited = TOML.set(text, PATH, ENTRY);
  expect(TOML.parse(edited)).toEqual({
    ...TOML.parse(text),
    servers: { ...TOML.parse(text).servers, harbor: ENTRY },
  });
  expect(TOML.remove(edited, PATH)).toBe(text);
});

test.for([
  '[servers."harbor"] # kept\ncommand = \'h\'\n\n[servers.harbor.env]\nA = "1"\n\n# kept\n[z]\nz = 1\n',
  '# kept\nservers.harbor.command = "h"\nservers.harbor.env.A = "1"\nz.z = 1\n',
  'z = { z = 1 } # kept\n[servers]\nharbor = { command = "h", env = { A = "1" } }\n',
])("edits an existing entry in place in the TOML %j", (text) => {
  const edited = TOML.set(TOML.set(text, [...PATH, "command"], ENTRY.command), [...PATH, "args"], ENTRY.args);
  expect(TOML.parse(edited)).toEqual({ servers: { harbor: { ...ENTRY, env: { A: "1" } } }, z: { z: 1 } });
  expect(edited.match(/# kept/g)).toEqual(text.match(/# kept/g));
  const { servers = {}, z } = TOML.parse(TOML.remove(edited, PATH));
  expect([servers, z]).toEqual([{}, { z: 1 }]);
  expect(TOML.remove(edited, PATH)).toContain("# kept");
});
