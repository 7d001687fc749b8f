export { type GraphNode, getGraph } from "./graph.ts";
export { listSessions, listTopics } from "./groups.ts";
export { linkNotes, unlinkNotes } from "./link.ts";
export { listProjects, mergeProjects } from "./projects.ts";
