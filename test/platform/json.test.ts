import { expect, test } from "vitest";
import { ExactNumber, parseJson, stringify } from "../../src/platform/json/index.ts";

test.each(["9007199254740993", "-9007199254740992.0", "0.12345678901234567890", "1e400", "1E-400"])(
  "preserves %s, which a double cannot represent safely",
  (literal) => {
    const value = parseJson(`{"id":${literal}}`);
    expect(value).toStrictEqual({ id: new ExactNumber(literal) });
    expect(stringify(value)).toBe(`{"id":${literal}}`);
  },
);

test.each(["9007199254740991", "1.5000000000000000000", "0.0000000000000000", "1.25e-100"])(
  "parses %s as a number",
  (literal) => {
    expect(parseJson(`[${literal}]`)).toStrictEqual([Number(literal)]);
  },
);
