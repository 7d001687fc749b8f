import path from "node:path";
import { HarborError } from "../../../schemas/envelope.ts";
import { policy } from "../../../schemas/policy.ts";
import { quoteValue } from "../../platform/text/index.ts";
import { YamlFile } from "../../platform/yaml/index.ts";
import { Role } from "./role.ts";

const rolesSchema = policy.transform(
  ({ roles, field_overrides: sharedOverrides }) =>
    new Map(
      Object.entries(roles).map(([name, rules]) => [
        name,
        new Role(name, { ...rules, field_overrides: { ...sharedOverrides, ...rules.field_overrides } }),
      ]),
    ),
);

export const getPolicyPath = (home: string): string =>
  path.resolve(process.env.HARBOR_POLICY || path.join(home, "policy.yaml"));

/** The roles of a home's policy file. An edit takes effect at the next call. */
export class Policies {
  readonly file: string;
  readonly #source: YamlFile<Map<string, Role>>;

  constructor(file: string) {
    this.file = file;
    const createError = (line: number, problem: string, hint: string) =>
      new HarborError(
        "forbidden",
        `${file} line ${line}: ${problem}`,
        `${hint} Every role is denied until the policy is valid.`.trim(),
      );
    this.#source = new YamlFile(file, rolesSchema, createError);
  }

  async loadRoles(): Promise<ReadonlyMap<string, Role>> {
    const roles = await this.#source.read();
    if (roles) return roles;
    throw new HarborError(
      "forbidden",
      `Policy file ${this.file} not found`,
      "Create it, or set HARBOR_POLICY to another file.",
    );
  }

  async loadRole(name: string): Promise<Role> {
    const roles = await this.loadRoles();
    const role = roles.get(name);
    if (role) return role;
    throw new HarborError(
      "forbidden",
      `${this.file} has no role ${quoteValue(name)}, so everything is denied`,
      `Its roles are ${[...roles.keys()].join(", ") || "none"}.`,
    );
  }
}
