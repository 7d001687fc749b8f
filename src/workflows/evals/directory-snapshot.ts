/** An in-memory snapshot of a directory. Trials are staged from it, so edits during a job have no effect. */
import fs from "node:fs";
import path from "node:path";
import { Readable } from "node:stream";
import type * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { compareText } from "../../../schemas/event.ts";
import { createTooLargeError, readText } from "../../platform/text/index.ts";
import { parseYaml } from "../../platform/yaml/index.ts";
import { computeDigest, sha256 } from "./digest.ts";

const MAX_BYTES = 256 << 20;
const MAX_TEXT_BYTES = 8 << 20;
const IGNORED_NAMES = new Set([".git", "node_modules", "__pycache__", ".venv", ".DS_Store", "Thumbs.db"]);

interface SnapshotFile {
  bytes: Buffer;
  isExecutable: boolean;
}

export const createInvalidFileError = (file: string, problem: string, hint?: string): HarborError =>
  new HarborError("invalid_file", `${file}: ${problem}`, hint);

const createNotFoundError = (file: string) =>
  new HarborError("not_found", `${file} does not exist`, 'Run "harbor eval init" to create an example.');

const parseYamlFile = <Value>(text: string, file: string, schema: z.ZodType<Value>) =>
  parseYaml(text, schema, (line, problem, hint) =>
    createInvalidFileError(`${file} line ${line}`, problem, hint),
  );

export async function readYaml<Value>(file: string, schema: z.ZodType<Value>): Promise<Value> {
  if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) throw createNotFoundError(file);
  return parseYamlFile(await readText(fs.createReadStream(file), file, MAX_TEXT_BYTES), file, schema);
}

export class DirectorySnapshot {
  readonly directory: string;
  readonly files: Map<string, SnapshotFile>;

  /** `files` is keyed by relative path, with forward slashes. */
  constructor(directory: string, files: Map<string, SnapshotFile> = new Map()) {
    this.directory = directory;
    this.files = files;
  }

  static read(directory: string): DirectorySnapshot {
    if (!fs.statSync(directory, { throwIfNoEntry: false })?.isDirectory())
      throw createNotFoundError(directory);
    const files = new Map<string, SnapshotFile>();
    let totalBytes = 0;
    const readDirectory = (prefix: string) => {
      for (const name of fs.readdirSync(path.join(directory, prefix)).sort(compareText)) {
        if (IGNORED_NAMES.has(name)) continue;
        const file = path.join(directory, prefix, name);
        const stat = fs.lstatSync(file);
        totalBytes += stat.size;
        if (totalBytes > MAX_BYTES) throw createTooLargeError(directory, MAX_BYTES);
        if (stat.isDirectory()) readDirectory(`${prefix}${name}/`);
        else if (!stat.isFile())
          throw createInvalidFileError(
            file,
            "symbolic links and special files are not supported",
            "Replace it with a copy.",
          );
        else
          files.set(prefix + name, { bytes: fs.readFileSync(file), isExecutable: (stat.mode & 0o100) > 0 });
      }
    };
    readDirectory("");
    return new DirectorySnapshot(directory, files);
  }

  get digest(): string {
    return computeDigest(
      "folder",
      [...this.files].map(([name, { bytes }]) => [name, sha256(bytes)]),
    );
  }

  getSubdirectory(name: string): DirectorySnapshot {
    const nestedFiles = [...this.files].filter(([file]) => file.startsWith(`${name}/`));
    return new DirectorySnapshot(
      path.join(this.directory, name),
      new Map(nestedFiles.map(([file, content]) => [file.slice(name.length + 1), content])),
    );
  }

  async readText(name: string): Promise<string | undefined> {
    const file = this.files.get(name);
    return file && readText(Readable.from([file.bytes]), path.join(this.directory, name), MAX_TEXT_BYTES);
  }

  async readYaml<Value>(name: string, schema: z.ZodType<Value>): Promise<Value> {
    const file = path.join(this.directory, name);
    const text = await this.readText(name);
    if (text === undefined) throw createNotFoundError(file);
    return parseYamlFile(text, file, schema);
  }

  writeFiles(target: string): void {
    fs.mkdirSync(target, { recursive: true });
    for (const [name, { bytes, isExecutable }] of this.files) {
      const file = path.join(target, name);
      fs.mkdirSync(path.dirname(file), { recursive: true });
      fs.writeFileSync(file, bytes, { mode: isExecutable ? 0o755 : 0o644, flag: "wx" });
    }
  }
}
