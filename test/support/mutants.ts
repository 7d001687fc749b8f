import * as fc from "fast-check";

/** Set FUZZ_RUNS and FUZZ_SEED for a longer or different search. */
const numRuns = Number(process.env.FUZZ_RUNS ?? 50);
const seed = Number(process.env.FUZZ_SEED ?? 1);

const TOKENS = [
  ..."\n\r\t\0\"'\\:,-#*&!|>[]{}%`.",
  ...[
    "null",
    "true",
    "-1",
    "1e999",
    "9007199254740993",
    "__proto__",
    "constructor",
    "\\ud800",
    "../",
    "---\n",
  ],
  ...[
    "\n## ",
    "\n- ",
    "```",
    "<!--",
    "![a](",
    "&a ",
    "*a",
    "!!binary ",
    "\uFEFF",
    "é",
    "😀",
    "x".repeat(5000),
  ],
].map((token) => Buffer.from(token));

const editArbitrary = fc.record({
  offset: fc.noBias(fc.nat()),
  deleteCount: fc.constantFrom(0, 0, 1, 2, 8, 40, Number.POSITIVE_INFINITY),
  replacesWord: fc.boolean(),
  insertion: fc.oneof(
    { weight: 4, arbitrary: fc.constantFrom(...TOKENS) },
    { weight: 1, arbitrary: fc.uint8Array({ maxLength: 3 }) },
  ),
});

function applyEdit(bytes, { offset, deleteCount, replacesWord, insertion }) {
  const words = replacesWord ? [...bytes.toString("latin1").matchAll(/"[^"\n]*"|[\w.]+/g)] : [];
  const word = words[offset % words.length];
  const start = word?.index ?? offset % (bytes.length + 1);
  return Buffer.concat([
    bytes.subarray(0, start),
    insertion,
    bytes.subarray(start + (word?.[0].length ?? deleteCount)),
  ]);
}

/** Calls `check` with seeded mutations of `validInput`, each made of one to three edits. */
export function checkMutants(validInput, check) {
  const mutants = fc
    .array(editArbitrary, { minLength: 1, maxLength: 3 })
    .map((edits) => edits.reduce(applyEdit, Buffer.from(validInput)).toString("latin1"));
  return fc.assert(
    fc.property(mutants, async (mutant) => void (await check(Buffer.from(mutant, "latin1")))),
    { seed, numRuns },
  );
}
