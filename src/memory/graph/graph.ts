import * as z from "zod";
import { type Note, type Notes, notesView, type Relation } from "../../../projections/notes/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { allProjects, asOf, definePagingFields, name, projectFilter } from "../../../schemas/fields.ts";
import { defineOperation, paginateRows, RECALL_PERMISSION } from "../../core/operation/index.ts";
import { quoteValue, truncateText } from "../../platform/text/index.ts";
import { createNoteNotFoundError, resolveScope, type Scope } from "../notes/index.ts";

export interface GraphNode {
  /** A note's id, or `session:` and a session's. */
  id: string;
  kind: "note" | "session";
  depth: number;
  /** The node from which this one was reached. `relation` is this node's relation to it. */
  parent?: string;
  relation?: Relation | "session" | "member";
  topic?: string;
  note?: string;
  superseded?: true;
  /** The edges between this node and earlier ones, so each edge appears once across all pages. */
  edges: { from: string; to: string; kind: "ref" | "supersedes" | "session" }[];
}

type NodePosition = Pick<GraphNode, "depth" | "parent" | "relation">;
const SESSION_PREFIX = "session:";

/** Adds each edge between `nodes` to the later of its two nodes. `sessionNodeIds` is keyed by note id. */
function addEdges(nodes: Map<string, GraphNode>, sessionNodeIds: Map<string, string>, notes: Notes): void {
  const seen = new Set<string>();
  for (const from of nodes.keys()) {
    seen.add(from);
    const targets = {
      ref: notes.graph.listRefs(from),
      supersedes: notes.graph.listPredecessors(from),
      session: [sessionNodeIds.get(from) ?? ""],
    };
    for (const kind of ["ref", "supersedes", "session"] as const) {
      for (const to of targets[kind]) nodes.get(seen.has(to) ? from : to)?.edges.push({ from, to, kind });
    }
  }
}

/** Traverses breadth-first. A session is a node, so its notes are two edges apart. */
function traverseGraph(
  roots: Note[],
  maxDepth: number,
  maxNodes: number,
  scope: Scope,
  notes: Notes,
): GraphNode[] {
  // A session can span projects. Only an explicit link leads out of the scope and the roots' projects.
  const project = scope.projects && [...new Set([...scope.projects, ...roots.map((root) => root.project)])];
  const nodes = new Map<string, GraphNode>();
  const sessionNodeIds = new Map<string, string>();
  const visitNote = (note: Note | undefined, position: NodePosition) => {
    if (!note || nodes.has(note.id) || nodes.size >= maxNodes) return;
    const { id, topic } = note;
    nodes.set(id, {
      id,
      kind: "note",
      ...position,
      topic,
      note: truncateText(note.note, 100),
      ...(!note.current && { superseded: true }),
      edges: [],
    });
    if (note.session_id) sessionNodeIds.set(id, SESSION_PREFIX + note.session_id);
  };
  for (const root of roots) visitNote(root, { depth: 0 });
  for (const { id, kind, depth } of nodes.values()) {
    if (depth >= maxDepth || nodes.size >= maxNodes) break;
    const next = { depth: depth + 1, parent: id };
    if (kind === "session") {
      for (const member of notes.listNewest(
        { session_id: [id.slice(SESSION_PREFIX.length)], project },
        maxNodes,
      ))
        visitNote(member, { ...next, relation: "member" });
      continue;
    }
    for (const { id: other, relation } of notes.graph.listNeighbours(id, maxNodes))
      visitNote(notes.getNote(other), { ...next, relation });
    const session = sessionNodeIds.get(id);
    if (session && !nodes.has(session))
      nodes.set(session, { id: session, kind: "session", ...next, relation: "session", edges: [] });
  }
  addEdges(nodes, sessionNodeIds, notes);
  return [...nodes.values()];
}

export const getGraph = defineOperation({
  description: "Show what is linked to a note, or to the notes of a topic.",
  input: z.strictObject({
    root: name.describe("A note's id or a topic"),
    depth: z.int().min(0).max(100).default(2).describe("Maximum traversal depth"),
    roots: z.int().min(1).optional().describe("Start from at most this many of the topic's newest notes"),
    project: projectFilter,
    all_projects: allProjects,
    ...definePagingFields(100),
    ...asOf,
  }),
  permission: RECALL_PERMISSION,
  library: "graph",
  web: "graph",
  cli: {
    path: "graph",
    section: "Graph",
    arguments: "<root>",
    example: "harbor graph flaky-tests --depth 3 --format mermaid",
  },
  async run(input, context) {
    const { root, offset } = input;
    const notes = await context.read(notesView, input.as_of);
    const maxNodes = offset + input.limit + 1;
    const scope = await resolveScope(input, notes, context);
    const note = notes.getNote(root);
    const roots = note
      ? [note]
      : notes.listNewest(
          { topic: [root], project: scope.projects },
          Math.min(maxNodes, input.roots ?? maxNodes),
        );
    if (roots.length === 0 && (notes.getStatus(root) !== "unknown" || root.startsWith("mem_")))
      throw createNoteNotFoundError(notes, root, "root");
    if (roots.length === 0)
      throw new HarborError(
        "not_found",
        `root: no note has the id or topic ${quoteValue(root)}`,
        scope.isImplicit
          ? '"harbor topics" lists the topics; add all_projects to include other projects.'
          : '"harbor topics" lists the topics.',
      );
    return paginateRows(traverseGraph(roots, input.depth, maxNodes, scope, notes).slice(offset), input);
  },
});
