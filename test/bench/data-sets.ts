import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";

const LAYOUT_HINT = `Pass --data <directory>, with one subdirectory of retrieval/ per set:
  <set>/notes.jsonl    a "harbor import" file in which every note has an id
  <set>/queries.jsonl  one {"query": "…", "relevant": ["<id>", …], "ignore"?: "<id>"} a line`;

export const Note = z.object({
  id: z.string(),
  topic: z.string(),
  note: z.string(),
  author: z.string().optional(),
  session_id: z.string().optional(),
  created_at: z.string().optional(),
});
export type Note = z.infer<typeof Note>;

const Query = z.object({
  query: z.string(),
  relevant: z.array(z.string()).min(1),
  ignore: z.string().optional(),
});
export type Query = z.infer<typeof Query>;

export interface DataSet {
  name: string;
  notesFile: string;
  notes: Note[];
  queries: Query[];
}

export function readJsonLines<Row>(file: string, schema: z.ZodType<Row>): Row[] {
  const lines = readFileSync(file, "utf8").split("\n");
  return lines.flatMap((line, index) => {
    try {
      return line.trim() ? [schema.parse(JSON.parse(line))] : [];
    } catch (error) {
      const reason = error instanceof z.ZodError ? z.prettifyError(error) : error;
      throw new Error(`${file}, line ${index + 1}: ${reason}`);
    }
  });
}

export function readDataSets(directory: string): DataSet[] {
  const names = (existsSync(directory) ? readdirSync(directory) : []).filter((name) =>
    existsSync(join(directory, name, "queries.jsonl")),
  );
  if (names.length === 0) throw new Error(`No retrieval sets in ${directory}. ${LAYOUT_HINT}`);
  return names.sort().map((name) => {
    const notesFile = join(directory, name, "notes.jsonl");
    const queries = readJsonLines(join(directory, name, "queries.jsonl"), Query);
    return { name, notesFile, notes: readJsonLines(notesFile, Note), queries };
  });
}
