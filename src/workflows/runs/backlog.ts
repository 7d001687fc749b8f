/** Parses a hand-written Markdown backlog. Ambiguous input is an error that reports its line number. */
import { HarborError } from "../../../schemas/envelope.ts";
import { PRIORITIES, TASK_STATUSES, type TaskSpec } from "../../../schemas/runs.ts";
import { quoteValue, truncateText } from "../../platform/text/index.ts";
import { type Field, parseTaskSections, type Section } from "./backlog-sections.ts";

export interface BacklogTask extends Omit<TaskSpec, "agreement" | "plan"> {
  line: number;
  plan_file?: string | undefined;
}

type ErrorFactory = (line: number, problem: string, hint?: string) => HarborError;

const EMPTY_VALUE = /^(|[-–—]|none\.?|n\/a|\[\s*\])$/i;
const STATUS_WORDS = [
  ...TASK_STATUSES.map((status) => status.toLowerCase()),
  "completed",
  "done",
  "todo",
  "to_do",
  "open",
  "in_progress",
  "blocked",
];

const stripMarkup = (text: string) => text.replace(/^[\s`*_"'[]+|[\s`*_"'\].]+$/g, "");
const getFieldValues = (field: Field | undefined) =>
  (field?.values ?? []).filter((value) => !EMPTY_VALUE.test(value));

function parseEnumField<Word extends string>(
  field: Field | undefined,
  words: readonly Word[],
  createError: ErrorFactory,
) {
  const [value] = getFieldValues(field);
  if (!field || value === undefined) return undefined;
  const normalizedValue = stripMarkup(value).toLowerCase();
  const word = words.find((candidate) => candidate === normalizedValue.replace(/[\s-]+/g, "_"));
  if (word) return word;
  throw createError(
    field.line,
    `${quoteValue(value)} is not a ${field.name}`,
    `Use one of ${words.join(", ")}.`,
  );
}

const findField = ({ fields }: Section, name: Field["name"]) => fields.find((field) => field.name === name);

function parseTask(section: Section, createError: ErrorFactory): BacklogTask {
  const { id, title, line, fields } = section;
  if (!id) {
    const hint = 'Write the heading like "## API-7 - Reject expired tokens".';
    throw createError(
      line,
      `section ${quoteValue(title)} has task fields, but its heading lacks an id or a title`,
      hint,
    );
  }
  const duplicateField = fields.find((field) => findField(section, field.name) !== field);
  if (duplicateField)
    throw createError(
      duplicateField.line,
      `${id} has its ${duplicateField.name} twice`,
      "Is a heading missing above it?",
    );
  return {
    id,
    title,
    line,
    priority: parseEnumField(findField(section, "priority"), PRIORITIES, createError) ?? "core",
    is_complete: /^(complete|done)/.test(
      parseEnumField(findField(section, "status"), STATUS_WORDS, createError) ?? "",
    ),
    dependencies: getFieldValues(findField(section, "dependencies"))
      .flatMap((value) => value.split(/[\s,;&]+/).map(stripMarkup))
      .filter((word) => word && word !== "and"),
    criteria: getFieldValues(findField(section, "acceptance criteria")),
    description: section.prose.join("\n").trim(),
    plan_file: getFieldValues(findField(section, "plan"))[0]?.replaceAll("`", ""),
  };
}

/** Depth-first search with an explicit stack, because a dependency chain can be as long as the backlog. */
function findDependencyCycle(tasks: BacklogTask[]): string[] | undefined {
  const unvisited = new Map(tasks.map(({ id, dependencies }) => [id, dependencies.values()]));
  for (const { id: first } of tasks) {
    const stack = [first];
    const idsOnStack = new Set(stack);
    for (let id = stack.at(-1); id !== undefined; id = stack.at(-1)) {
      const next = unvisited.get(id)?.next().value;
      if (next === undefined) {
        stack.pop();
        idsOnStack.delete(id);
      } else if (idsOnStack.has(next)) return [...stack.slice(stack.indexOf(next)), next];
      else {
        stack.push(next);
        idsOnStack.add(next);
      }
    }
  }
  return undefined;
}

export function parseBacklog(text: string, file: string): BacklogTask[] {
  const createError: ErrorFactory = (line, problem, hint) =>
    new HarborError("invalid_file", `${file} line ${line}: ${problem}`, hint);
  const sections = parseTaskSections(text, createError);
  const tasks = sections.map((section) => parseTask(section, createError));
  if (tasks.length === 0) {
    const hint = 'A task starts with a heading such as "## API-7 - Reject expired tokens".';
    throw new HarborError("invalid_file", `${file} has no tasks`, hint);
  }
  const byId = new Map<string, BacklogTask>();
  for (const task of tasks) {
    const first = byId.get(task.id.toLowerCase());
    if (first) throw createError(task.line, `${task.id} is already the task on line ${first.line}`);
    byId.set(task.id.toLowerCase(), task);
  }
  const dependencyLines = new Map(
    sections.map((section) => [section.id, findField(section, "dependencies")?.line]),
  );
  const getDependenciesLine = (id: string | undefined) => dependencyLines.get(id) ?? 1;
  for (const task of tasks) {
    const dependencyIds = task.dependencies.map((name) => {
      const dependency = byId.get(name.toLowerCase());
      if (dependency) return dependency.id;
      throw createError(
        getDependenciesLine(task.id),
        `${task.id} depends on ${quoteValue(name)}, which is not a task`,
      );
    });
    task.dependencies = [...new Set(dependencyIds)];
  }
  const cycle = findDependencyCycle(tasks);
  if (cycle)
    throw createError(
      getDependenciesLine(cycle[0]),
      `the dependencies form a cycle: ${truncateText(cycle.join(" -> "), 300)}`,
    );
  return tasks;
}
