import { LAYERS, type Layer, VISIBILITIES } from "../../../schemas/curation.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { GLOBAL_PROJECT } from "../../../schemas/memory.ts";
import type { Rules } from "../../../schemas/policy.ts";
import { isObject, type Json, mapObject, parseJson, stringify } from "../../platform/json/index.ts";
import { quoteValue } from "../../platform/text/index.ts";
import { compilePathPattern, isNameAllowed, matchesName } from "./patterns.ts";

interface NoteAttributes {
  topic: string;
  connector?: string | undefined;
  author?: string | undefined;
  project?: string | undefined;
}

export const WITHHELD = "[withheld: this role has rules that cannot be applied to it]";

/** The name by which a `projects` rule refers to a stored project. */
function toRuleName(project: string | undefined): string {
  return project === GLOBAL_PROJECT ? "global" : project || "none";
}

/** The permissions of a caller. */
export class Role {
  readonly name: string | undefined;
  readonly rules: Rules;
  /** The field rules whose visibility exceeds `max_visibility`. */
  readonly #hiddenFieldRules: { rule: string; pattern: RegExp }[];

  /** An undefined `name` denotes the owner: a caller without a role. */
  constructor(name: string | undefined, rules: Rules) {
    this.name = name;
    this.rules = rules;
    const maxVisibilityIndex = VISIBILITIES.indexOf(rules.max_visibility);
    this.#hiddenFieldRules = Object.entries(rules.field_overrides)
      .filter(([, level]) => VISIBILITIES.indexOf(level) > maxVisibilityIndex)
      .map(([rule]) => ({ rule, pattern: compilePathPattern(rule) }));
  }

  get isOwner(): boolean {
    return this.name === undefined;
  }

  get hasFieldRules(): boolean {
    return this.#hiddenFieldRules.length > 0;
  }

  get hasProjectRules(): boolean {
    return this.rules.notes?.projects !== undefined;
  }

  get hiddenFields(): string[] {
    return this.#hiddenFieldRules.map(({ rule }) => rule);
  }

  /** True if the role may see only part of a result, so results that Harbor cannot parse must be withheld. */
  get hasPartialAccess(): boolean {
    return this.hasFieldRules || !this.canReadLayer("normalized");
  }

  /** Returns this role with a source's field visibility `labels`. The policy's overrides take precedence. */
  withFieldLabels(labels: Rules["field_overrides"] | null | undefined): Role {
    return labels
      ? new Role(this.name, { ...this.rules, field_overrides: { ...labels, ...this.rules.field_overrides } })
      : this;
  }

  canReadLayer(layer: Layer): boolean {
    return LAYERS.indexOf(layer) <= LAYERS.indexOf(this.rules.max_layer);
  }

  /** Returns the reason why this role may not use a built-in tool, or undefined if it may. */
  getToolDenialReason({ name, effect }: { name: string; effect: string }): string | undefined {
    if (!isNameAllowed(this.rules.tools, name)) return `may not use ${name}`;
    if (effect !== "reads" && effect !== "varies" && !this.rules.write) return "may not write";
    if (name === "harbor_query" && (this.hasFieldRules || this.rules.notes))
      return "has note or field rules, which SQL could bypass";
    if (name === "harbor_learn_schema" && !this.canReadLayer("normalized"))
      return `reads at most the ${this.rules.max_layer} layer, so it may not choose what that holds`;
    return undefined;
  }

  /** Returns the patterns of the tools allowed at `source`. An exact source name takes precedence over a wildcard. */
  listToolPatterns(source: string): string[] | undefined {
    const { connectors } = this.rules;
    if (!connectors) return undefined;
    // A trailing dot in a host name is ignored, and a rule without a port matches every port.
    const names = [source, source.replace(/\.?(:\d+)?$/, "")];
    const matchingPatterns = Object.keys(connectors).filter((pattern) =>
      names.some((name) => matchesName(pattern, name)),
    );
    const [bestMatch = ""] = matchingPatterns.sort(
      (a, b) => Number(a.includes("*")) - Number(b.includes("*")) || b.length - a.length,
    );
    return connectors[bestMatch] ?? [];
  }

  /** A tool that may write requires a role with `write`, or one that lists the tool by its exact name. */
  getCallDenialReason(source: string, tool: string, mayWrite = false): string | undefined {
    const tools = this.listToolPatterns(source);
    if (!isNameAllowed(tools, tool)) return `may not call ${quoteValue(tool)} at ${quoteValue(source)}`;
    if (mayWrite && !this.rules.write && !tools?.includes(tool))
      return `may not write, and ${quoteValue(tool)} is not known to be read-only`;
    return undefined;
  }

  /** Throws `forbidden` if `denialReason` is set. */
  throwIfDenied(denialReason: string | undefined): void {
    if (denialReason)
      throw new HarborError("forbidden", `The role ${quoteValue(this.name ?? "")} ${denialReason}`);
  }

  /** `project` is the stored name, or undefined for an entity in no project. */
  allowsProject(project: string | undefined): boolean {
    return isNameAllowed(this.rules.notes?.projects, toRuleName(project));
  }

  /** Throws `forbidden` unless the role's rules allow `project`. */
  assertProject(project: string | undefined): void {
    if (!this.allowsProject(project))
      this.throwIfDenied(`may not access the project ${quoteValue(toRuleName(project))}`);
  }

  canSeeNote({ topic, connector = "", author = "", project }: NoteAttributes): boolean {
    const { topics, connectors, authors } = this.rules.notes ?? {};
    return (
      isNameAllowed(topics, topic) &&
      isNameAllowed(connectors, connector || "none") &&
      isNameAllowed(authors, author || "none") &&
      this.allowsProject(project)
    );
  }

  /** Returns the rule that hides the field at `path`, if any. */
  findHidingRule(path: string): string | undefined {
    return this.#hiddenFieldRules.find(({ pattern }) => pattern.test(`${path}.`))?.rule;
  }

  /** Returns `root` without hidden fields, including those inside strings that contain JSON. */
  removeHiddenFields(root: Json): Json {
    if (!this.hasFieldRules) return root;
    const hiddenByPath = new Map<string, boolean>();
    const isHidden = (path: string) =>
      hiddenByPath.getOrInsertComputed(path, () => this.findHidingRule(path) !== undefined);
    const filterValue = (value: Json, path: string): Json => {
      if (Array.isArray(value)) return value.map((item) => filterValue(item, path));
      if (isObject(value))
        return mapObject(value, (inner, key) =>
          isHidden(`${path}.${key}`) ? undefined : filterValue(inner, `${path}.${key}`),
        );
      if (typeof value !== "string" || !/^[\s[]*\{\s*"/.test(value)) return value;
      const nested = parseJson(value);
      return nested === undefined ? WITHHELD : stringify(filterValue(nested, path));
    };
    return filterValue(root, "");
  }
}

export const OWNER = new Role(undefined, {
  max_visibility: "restricted",
  field_overrides: {},
  max_layer: "raw",
  write: true,
});
