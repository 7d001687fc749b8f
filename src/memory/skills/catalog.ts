/** The skills visible to one caller: filtered by scope and capability, with unavailable tool names redacted. */
import { type Skill, type Skills, skillsView } from "../../../projections/skills/index.ts";
import type { Capabilities } from "../../../schemas/config.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import type { Scope } from "../../../schemas/skills.ts";
import { loadConfig } from "../../core/config.ts";
import { computeOwnerKey, getSessionKey, type Identity, requireIdentity } from "../../core/identity.ts";
import type { Context } from "../../core/operation/index.ts";
import { isNameAllowed, type Role } from "../../core/policy/index.ts";
import { quoteValue } from "../../platform/text/index.ts";

const OWN_TOOL = /^(harbor|skill)_\w+$/;
const NAME_LIKE = /\w(?:[\w.:-]*\w)?/g;
const PII_PATTERN =
  /(?<=https?:\/\/[^\s?]{1,2000}\?)\S+|(?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.-]*\w|(?<![\w.-])(?:\+\d{1,3}[ .-]?)?\(?\d{3}\)?[ .-]\d{3,4}[ .-]\d{4}\b/g;

export const isActiveSkill = ({ proposer }: Skill): boolean => !proposer;

export class SkillCatalog {
  readonly skills: Skills;
  /** The current project, then its former names. */
  readonly #projects: string[];
  readonly #capabilities: Capabilities;
  readonly #role: Role;
  /** The key of the caller's session. */
  readonly proposer: string;
  readonly #owners: Map<Scope, string[]>;
  #unavailableTools: Set<string> | undefined;

  constructor(
    skills: Skills,
    identity: Identity,
    projects: string[],
    capabilities: Capabilities,
    role: Role,
  ) {
    this.skills = skills;
    this.#projects = projects;
    this.#capabilities = capabilities;
    this.#role = role;
    const { tenant, user } = identity;
    const allowedProjects = role.allowsProject(projects[0])
      ? projects.filter((project) => role.allowsProject(project))
      : [];
    this.proposer = getSessionKey(identity);
    this.#owners = new Map<Scope, string[]>([
      ["session", [this.proposer]],
      ["project", allowedProjects.map((project) => computeOwnerKey("project", tenant, project))],
      ["user", [computeOwnerKey("user", tenant, user)]],
      ["tenant", [computeOwnerKey("tenant", tenant)]],
      ["global", [computeOwnerKey("global")]],
    ]);
  }

  static async createForIdentity(identity: Identity, context: Context, asOf?: string): Promise<SkillCatalog> {
    const [skills, { skills: configured }, { project, getFormerNames }] = await Promise.all([
      context.read(skillsView, asOf),
      loadConfig(context),
      context.getWorkspace(),
    ]);
    const projects = [project ?? [], (await getFormerNames?.(skills.index.size > 0)) ?? []].flat();
    return new SkillCatalog(
      skills,
      identity,
      projects,
      context.role.rules.skills ?? configured,
      context.role,
    );
  }

  static async open(operation: string, context: Context, asOf?: string): Promise<SkillCatalog> {
    return SkillCatalog.createForIdentity(await requireIdentity(operation, context), context, asOf);
  }

  /** Returns the slot and owner for a new skill. Outside a repository, project scope falls back to user scope. */
  resolveDestination(
    name: string,
    requestedScope: Scope = "project",
  ): { slot: string; scope: Scope; owner: string; project?: string } {
    if (requestedScope === "project" && this.#projects[0]) this.#role.assertProject(this.#projects[0]);
    const scope = this.#owners.get(requestedScope)?.length ? requestedScope : "user";
    const owner = this.listSkillsInScope(name, scope)[0]?.owner ?? this.#owners.get(scope)?.[0] ?? "";
    const project = scope === "project" ? this.#projects[0] : undefined;
    return { slot: `skill_${computeOwnerKey(owner, name)}`, scope, owner, ...(project && { project }) };
  }

  isInScope({ scope, owner }: Skill): boolean {
    return this.#owners.get(scope)?.includes(owner) ?? false;
  }

  /** For management: ignores capabilities, and includes other sessions' proposals. */
  listSkillsInScope(name: string, scope?: Scope): Skill[] {
    return this.skills
      .findByName(name)
      .filter((skill) => this.isInScope(skill) && (scope ?? skill.scope) === skill.scope);
  }

  /** Finds skills by name or version id. Throws `not_found` if there are none. */
  requireSkills(nameOrId: string, scope?: Scope): [Skill, ...Skill[]] {
    const byId = /^skl_/.test(nameOrId)
      ? [...this.skills.iterateSkills("recent")].filter(
          (skill) => skill.id === nameOrId && this.isInScope(skill),
        )
      : [];
    const [first, ...rest] = [...byId, ...this.listSkillsInScope(nameOrId, scope)];
    if (first) return [first, ...rest];
    throw new HarborError(
      "not_found",
      `name: skill ${quoteValue(nameOrId)} not found`,
      'Run "harbor skill list --all" to see the available skills.',
    );
  }

  /** Lists the tools, namespaces and tags that the skill requires and the caller lacks. */
  listMissingCapabilities({
    required_tools,
    required_ns,
    required_tags,
  }: Pick<Skill, `required_${"tools" | "ns" | "tags"}`>): string[] {
    const { allowed_namespaces, allowed_tags } = this.#capabilities;
    return [
      ...required_tools.filter((tool) => !this.#hasTool(tool)),
      ...required_ns.filter((name) => !isNameAllowed(allowed_namespaces, name)),
      ...required_tags.filter((name) => !isNameAllowed(allowed_tags, name)),
    ];
  }

  /** Returns the skill that `name` resolves to for this caller. */
  findVisibleSkill(name: string): Skill | undefined {
    return this.skills.findByName(name).find((skill) => this.#isAccessible(skill));
  }

  /** Returns the first `count` visible `candidates`. Filters before limiting, so pages are full. */
  takeVisibleSkills<Candidate extends Skill>(
    candidates: Iterable<Candidate>,
    count: number,
    predicate: (skill: Skill) => boolean = () => true,
  ): Candidate[] {
    const selected: Candidate[] = [];
    for (const skill of candidates) {
      if (selected.length >= count) break;
      if (this.#isAccessible(skill) && predicate(skill) && this.findVisibleSkill(skill.name)?.id === skill.id)
        selected.push(skill);
    }
    return selected;
  }

  /** Redacts the names of known tools (Harbor's, or those that a skill in scope requires) that the caller lacks. */
  readonly redactText = (text: string): string => {
    this.#unavailableTools ??= new Set(
      this.skills.listRequiredTools([...this.#owners.values()].flat()).filter((tool) => !this.#hasTool(tool)),
    );
    const isUnavailable = (word: string) =>
      this.#unavailableTools?.has(word) || (OWN_TOOL.test(word) && !this.#hasTool(word));
    const redacted =
      this.#unavailableTools.size > 0 || !this.#role.isOwner
        ? text.replace(NAME_LIKE, (word) => (isUnavailable(word) ? "a suitable tool" : word))
        : text;
    return this.#capabilities.redact_pii ? redacted.replace(PII_PATTERN, "[REDACTED-PII]") : redacted;
  };

  #isAccessible(skill: Skill): boolean {
    return (
      this.isInScope(skill) &&
      (skill.proposer ?? this.proposer) === this.proposer &&
      this.listMissingCapabilities(skill).length === 0
    );
  }

  #hasTool(name: string): boolean {
    return OWN_TOOL.test(name)
      ? !this.#role.getToolDenialReason({ name, effect: "reads" })
      : isNameAllowed(this.#capabilities.allowed_tools, name);
  }
}
