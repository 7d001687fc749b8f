import fs from "node:fs";
import type * as z from "zod";
import { readText } from "../text/index.ts";

type ErrorFactory = (line: number, problem: string, hint: string) => Error;

const MAX_BYTES = 1 << 20;

/** Imports the YAML parser on first use. */
export const parseYaml = async <Value>(
  text: string,
  schema: z.ZodType<Value>,
  createError: ErrorFactory,
): Promise<Value> => (await import("./parse.ts")).parseYaml(text, schema, createError);

/** A user-edited YAML file. The parsed value is cached until the file changes. */
export class YamlFile<Value> {
  readonly file: string;
  readonly #schema: z.ZodType<Value>;
  readonly #createError: ErrorFactory;
  #cached: { state: string; value: Value } | undefined;

  constructor(file: string, schema: z.ZodType<Value>, createError: ErrorFactory) {
    this.file = file;
    this.#schema = schema;
    this.#createError = createError;
  }

  /** Returns undefined if the file does not exist. */
  async read(): Promise<Value | undefined> {
    const stat = fs.statSync(this.file, { throwIfNoEntry: false, bigint: true });
    if (!stat?.isFile()) return undefined;
    const state = `${stat.ino} ${stat.size} ${stat.mtimeNs} ${stat.ctimeNs}`;
    if (this.#cached?.state !== state)
      this.#cached = {
        state,
        value: await parseYaml(
          await readText(fs.createReadStream(this.file), this.file, MAX_BYTES),
          this.#schema,
          this.#createError,
        ),
      };
    return this.#cached.value;
  }
}
