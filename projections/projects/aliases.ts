export interface Alias {
  from: string;
  into: string;
}

function findReachable(start: string, edges: Map<string, Alias[]>, end: keyof Alias): Set<string> {
  const names = new Set([start]);
  for (const name of names) for (const alias of edges.get(name) ?? []) names.add(alias[end]);
  return names;
}

/**
 * The directed graph of renames and merges. A name that was renamed to two unrelated names, as a
 * template is, stays a project of its own: both successors inherit its data, and not each other's.
 */
export class AliasGraph {
  readonly #aliases: Alias[];
  readonly #outgoing: Map<string, Alias[]>;
  readonly #incoming: Map<string, Alias[]>;

  /** `aliases` is in event order. */
  constructor(aliases: Alias[]) {
    this.#aliases = aliases;
    this.#outgoing = Map.groupBy(aliases, ({ from }) => from);
    this.#incoming = Map.groupBy(aliases, ({ into }) => into);
  }

  /** Returns the current name of the project. In a cycle of renames, the latest rename decides. */
  resolveName(name: string): string {
    if (!this.#outgoing.has(name)) return name;
    const successorSets = [...this.#findSuccessors(name)].map((successor) => this.#findSuccessors(successor));
    const isFinal = ({ into }: Alias): boolean => successorSets.every((successors) => successors.has(into));
    return this.#aliases.findLast(isFinal)?.into ?? name;
  }

  /** Returns every name under which the project's data can be stored, the current name first. */
  listNames(name: string): string[] {
    return [...findReachable(this.resolveName(name), this.#incoming, "from")];
  }

  listAllNames(): string[] {
    return [...new Set([...this.#outgoing.keys(), ...this.#incoming.keys()])];
  }

  #findSuccessors(name: string): Set<string> {
    return findReachable(name, this.#outgoing, "into");
  }
}
