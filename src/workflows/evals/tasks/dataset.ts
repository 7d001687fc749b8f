import path from "node:path";
import { HarborError } from "../../../../schemas/envelope.ts";
import { manifestFile, slug, type TaskFile, taskFile } from "../../../../schemas/eval-files.ts";
import type { Identity } from "../../../../schemas/evals.ts";
import { isSecretName } from "../../../platform/redaction/index.ts";
import { computeDigest } from "../digest.ts";
import { createInvalidFileError, DirectorySnapshot } from "../directory-snapshot.ts";

export const MANIFEST_FILE = "dataset-manifest.json";

export interface Task {
  id: string;
  instruction: string;
  settings: TaskFile;
  files: DirectorySnapshot;
}

async function readTaskSettings(files: DirectorySnapshot): Promise<TaskFile> {
  const file = path.join(files.directory, "task.toml");
  const { getStaticTOMLValue, ParseError, parseTOML } = await import("toml-eslint-parser");
  try {
    const value = getStaticTOMLValue(parseTOML((await files.readText("task.toml")) ?? ""));
    const { data, error } = taskFile.safeParse(value);
    if (error)
      throw createInvalidFileError(file, `${error.issues[0]?.path.join(".")}: ${error.issues[0]?.message}`);
    const secret = Object.keys(data.metadata).find(isSecretName);
    if (secret)
      throw createInvalidFileError(file, `metadata.${secret} is named like a credential`, "Remove it.");
    return data;
  } catch (error) {
    throw error instanceof ParseError
      ? createInvalidFileError(`${file} line ${error.lineNumber}`, error.message)
      : error;
  }
}

/** Loads one task per immediate subdirectory of `dataset`. */
export async function loadTasks(dataset: DirectorySnapshot): Promise<Task[]> {
  const ids = new Set([...dataset.files.keys()].flatMap((name) => /^[^./][^/]*(?=\/)/.exec(name) ?? []));
  if (ids.size === 0)
    throw createInvalidFileError(
      dataset.directory,
      "no tasks found",
      "A task is a directory that contains instruction.md.",
    );
  const tasks: Task[] = [];
  const taskIdsByContent = new Map<string, string>();
  for (const id of ids) {
    const files = dataset.getSubdirectory(id);
    const issue = slug.safeParse(id).error?.issues[0];
    if (issue) throw createInvalidFileError(files.directory, `the name ${issue.message}`);
    const instruction = (await files.readText("instruction.md"))?.replace(/\r\n?/g, "\n").trim();
    if (!instruction) throw createInvalidFileError(files.directory, "instruction.md is missing or empty");
    // Duplicate tasks would be counted as independent samples.
    const contentKey = `${files.getSubdirectory("environment").digest} ${instruction.toLowerCase().replace(/\s+/g, " ")}`;
    if (taskIdsByContent.has(contentKey))
      throw createInvalidFileError(
        files.directory,
        `duplicates the task ${taskIdsByContent.get(contentKey)}`,
        "Use repeats instead.",
      );
    taskIdsByContent.set(contentKey, id);
    tasks.push({ id, instruction, files, settings: await readTaskSettings(files) });
  }
  return tasks;
}

export function computeFingerprint(tasks: Task[]) {
  const taskDigests = tasks.map(({ id, files }) => ({ id, digest: files.digest }));
  return { source_digest: computeDigest("dataset", taskDigests), tasks: taskDigests };
}

export async function loadDataset(directory: string): Promise<{ identity: Identity; tasks: Task[] }> {
  const snapshot = DirectorySnapshot.read(directory);
  const tasks = await loadTasks(snapshot);
  const hint = 'If the change is intended, run "harbor eval snapshot", and then a new baseline.';
  if (!snapshot.files.has(MANIFEST_FILE))
    throw new HarborError("not_found", `${directory} has no snapshot`, 'Run "harbor eval snapshot".');
  const manifest = await snapshot.readYaml(MANIFEST_FILE, manifestFile);
  const currentFingerprint = computeFingerprint(tasks);
  if (currentFingerprint.source_digest !== manifest.source_digest) {
    const digests = [manifest, currentFingerprint].map(
      ({ tasks }) => new Map(tasks.map(({ id, digest }) => [id, digest])),
    );
    const changed = [...new Set(digests.flatMap((taskDigests) => [...taskDigests.keys()]))].filter(
      (id) => digests[0]?.get(id) !== digests[1]?.get(id),
    );
    const changedNames = changed.slice(0, 10).join(", ") || MANIFEST_FILE;
    throw new HarborError("conflict", `${directory} has changed since its snapshot: ${changedNames}`, hint);
  }
  return {
    identity: {
      id: manifest.dataset_id,
      version: manifest.version,
      digest: currentFingerprint.source_digest,
    },
    tasks,
  };
}

/** Creates a task that has an instruction and no files. */
export const createBareTask = (id: string, instruction: string, metadata?: object): Task => ({
  id,
  instruction,
  settings: taskFile.parse({ metadata }),
  files: new DirectorySnapshot(id),
});
