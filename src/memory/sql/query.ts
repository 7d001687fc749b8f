import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { asOf, definePagingFields } from "../../../schemas/fields.ts";
import { defineOperation } from "../../core/operation/index.ts";

export const runQuery = defineOperation({
  description: "Run a read-only SQLite query over notes and events.",
  input: z.strictObject({
    sql: z.string().max(100_000).optional().describe("A SELECT statement"),
    schema: z.boolean().optional().describe("List the tables"),
    ...definePagingFields(1000),
    timeout: z.int().min(1).max(300).default(5).describe("Timeout in seconds"),
    ...asOf,
  }),
  mcp: { name: "harbor_query", group: "query", effect: "reads", unlisted: ["timeout", "limit", "as_of"] },
  library: "query",
  cli: {
    path: "query",
    section: "History",
    arguments: "[sql]",
    example: 'harbor query "SELECT topic, count(*) AS notes FROM notes GROUP BY topic"',
  },
  async run({ sql, schema, limit, offset, budget, timeout, as_of }, context) {
    if (Boolean(sql) === Boolean(schema))
      throw new HarborError("invalid_input", "specify either sql or schema");
    const request = { sql, limit, offset, budget, asOf: await context.resolveLogPosition(as_of) };
    const { QueryRunner } = await import("./runner.ts");
    return context.withLock("sql", () => context.getService(QueryRunner).run(request, timeout));
  },
});
