import {
  getGraph,
  linkNotes,
  listProjects,
  listSessions,
  listTopics,
  mergeProjects,
  unlinkNotes,
} from "../../src/memory/graph/index.ts";
import { createCommand } from "../command.ts";
import { formatDot, formatMermaid, formatTree } from "../graph-formats.ts";
import { formatTable } from "../table.ts";

const formatGroups = ({ data }: { data: object[] }) => (data.length > 0 ? formatTable(data) : "None yet.");

export const commands = {
  graph: createCommand(getGraph, {
    text: ({ data }) => formatTree(data),
    formats: {
      tree: ({ data }) => formatTree(data),
      mermaid: ({ data }) => formatMermaid(data),
      dot: ({ data }) => formatDot(data),
    },
  }),
  link: createCommand(linkNotes, {
    text: ({ data: [edge] }) => `${edge?.from} ${edge?.changed ? "now" : "already"} refers to ${edge?.to}.`,
  }),
  unlink: createCommand(unlinkNotes, {
    text: ({ data: [edge] }) => `${edge?.from} no longer refers to ${edge?.to}.`,
  }),
  topics: createCommand(listTopics, { text: formatGroups }),
  sessions: createCommand(listSessions, { text: formatGroups }),
  projects: createCommand(listProjects, { text: formatGroups }),
  "projects merge": createCommand(mergeProjects, {
    text: ({ data }) =>
      data
        .map(({ from, into, merged }) => `${from} is ${merged ? "now" : "already"} part of ${into}.`)
        .join("\n"),
  }),
};
