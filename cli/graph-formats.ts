import type { GraphNode } from "../src/memory/graph/index.ts";
import { truncateText } from "../src/platform/text/index.ts";

const formatSummary = ({ topic, note }: GraphNode) =>
  topic === undefined ? "" : `${truncateText(topic, 60)}: ${note}`;
const getLabelLines = (node: GraphNode) =>
  [truncateText(node.id, 140), truncateText(formatSummary(node), 60)].filter(Boolean);

export function formatTree(nodes: GraphNode[]): string {
  const nodeIds = new Set(nodes.map(({ id }) => id));
  const children = Map.groupBy(nodes, ({ parent }) => (nodeIds.has(parent ?? "") ? parent : undefined));
  const formatLines = (node: GraphNode, prefix: string, childPrefix: string): string[] => [
    `${prefix}${node.relation && node.kind === "note" ? `${node.relation.replace("_", " ")} ` : ""}${truncateText(node.id, 140)}  ${formatSummary(node)}${node.superseded ? " (superseded)" : ""}`.trimEnd(),
    ...(children.get(node.id) ?? []).flatMap((child, index, siblings) =>
      index === siblings.length - 1
        ? formatLines(child, `${childPrefix}└─ `, `${childPrefix}   `)
        : formatLines(child, `${childPrefix}├─ `, `${childPrefix}│  `),
    ),
  ];
  return (children.get(undefined) ?? []).flatMap((root) => formatLines(root, "", "")).join("\n");
}

/** Identifies nodes by index, so that no id or text is parsed as diagram syntax. */
function listIndexedEdges(nodes: GraphNode[]): { from: number; to: number; kind: string }[] {
  const numbers = new Map(nodes.map(({ id }, index) => [id, index]));
  return nodes
    .flatMap(({ edges }) => edges)
    .map(({ from, to, kind }) => ({ from: numbers.get(from) ?? -1, to: numbers.get(to) ?? -1, kind }))
    .filter(({ from, to }) => from >= 0 && to >= 0);
}

export function formatMermaid(nodes: GraphNode[]): string {
  const escapeText = (formatText: string) =>
    formatText.replace(/[^\w .,:/\u00a0-\uffff-]/g, (character) => `#${character.charCodeAt(0)};`);
  const formatText = (node: GraphNode) => `"${getLabelLines(node).map(escapeText).join("<br>")}"`;
  return [
    "flowchart LR",
    ...nodes.map(
      (node, index) =>
        `  n${index}${node.kind === "session" ? `([${formatText(node)}])` : `[${formatText(node)}]`}`,
    ),
    ...listIndexedEdges(nodes).map(
      ({ from, to, kind }) => `  n${from} ${{ ref: "-->", session: "-.-" }[kind] ?? `-->|${kind}|`} n${to}`,
    ),
  ].join("\n");
}

export function formatDot(nodes: GraphNode[]): string {
  const escapeText = (text: string) =>
    text
      .replace(/[\\"]/g, "\\$&")
      .replaceAll("&", "&amp;")
      .replace(/[^ -~\xa0-\uffff]/g, " ");
  return [
    "digraph harbor {",
    ...nodes.map(
      (node, index) =>
        `  n${index} [shape=${node.kind === "session" ? "ellipse" : "box"}, label="${getLabelLines(node).map(escapeText).join("\\n")}"];`,
    ),
    ...listIndexedEdges(nodes).map(
      ({ from, to, kind }) =>
        `  n${from} -> n${to}${{ ref: "", session: " [style=dashed, dir=none]" }[kind] ?? ` [label="${kind}"]`};`,
    ),
    "}",
  ].join("\n");
}
