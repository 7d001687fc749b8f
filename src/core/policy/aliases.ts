import type { AliasGraph } from "../../../projections/projects/index.ts";
import { isNameAllowed } from "./patterns.ts";
import { Role } from "./role.ts";

/**
 * Returns the role with its project exclusions extended to every name of an excluded project, so that a
 * rename cannot lift one. Inclusions are not extended: a rename must not grant access.
 */
export function extendExclusions(role: Role, aliases: AliasGraph): Role {
  const { notes } = role.rules;
  const patterns = notes?.projects ?? [];
  const exclusions = patterns.filter((pattern) => pattern.startsWith("!"));
  if (exclusions.length === 0) return role;
  const excludedNames = aliases
    .listAllNames()
    .filter((name) => aliases.listNames(name).some((alias) => !isNameAllowed(exclusions, alias)))
    .sort();
  const projects = [...patterns, ...excludedNames.map((name) => `!${name}`)];
  return new Role(role.name, { ...role.rules, notes: { ...notes, projects } });
}
