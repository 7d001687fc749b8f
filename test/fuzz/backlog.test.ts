/** Any backlog is either rejected with a line number or parsed into tasks whose fields are valid in Git. */
import { expect, test } from "vitest";
import { HarborError } from "../../schemas/envelope.ts";
import { parseBacklog } from "../../src/workflows/runs/backlog.ts";
import { checkMutants } from "../support/mutants.ts";

const HEADINGS = "## A-1 - One\n## A.2: Two\n- Dependencies: A-1\n";

const COMPLETE_BACKLOG = `# Backlog

## API-3 — Refresh tokens
- **Status:** done
- **Plan:** plans/api-3.md
<!-- A comment -->

## API-7: Reject expired tokens
Prose, and code:
~~~
## X-1 - Not a task
~~~
- **Priority:** high_risk
- **Dependencies:** API-3,
  UI-1
- **Acceptance criteria:**
  - An expired token
    gets a 401

## UI-1 - Say so
### Acceptance criteria
1. The page says why
`;

test("strips NUL from a title", () => {
  expect(parseBacklog("## A-1 - One\0", "B.md")).toMatchObject([{ title: "One" }]);
});

test.each([
  ["headings", HEADINGS],
  ["a complete backlog", COMPLETE_BACKLOG],
])("%s", async (_, validInput) => {
  parseBacklog(validInput, "B.md");
  await checkMutants(validInput, (mutant) => {
    const text = mutant.toString();
    const lines = text.split(/\r\n?|\n/);
    let tasks: ReturnType<typeof parseBacklog>;
    try {
      tasks = parseBacklog(text, "B.md");
    } catch (error) {
      expect(error).toBeInstanceOf(HarborError);
      const [, line = 1] = /^B\.md (?:line (\d+): |has no tasks)/.exec(error.message);
      expect(Number(line)).toBeLessThanOrEqual(lines.length);
      return;
    }
    const listOtherIds = (ownId) => tasks.map(({ id }) => id).filter((id) => id !== ownId);
    for (const { id, title, line, dependencies, criteria, plan_file = "" } of tasks) {
      expect(lines[line - 1]).toContain("#");
      expect(id).toMatch(/^\w[\w.-]{0,63}$/);
      expect(listOtherIds(id)).toEqual(expect.arrayContaining(dependencies));
      for (const field of [title, ...criteria]) expect(field.trim()).not.toBe("");
      // Git rejects a commit message that contains NUL.
      expect([title, plan_file].join()).not.toContain("\0");
    }
  });
});
