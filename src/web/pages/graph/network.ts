/** Renders the graph. Imported lazily, because it bundles Cytoscape. */
import cytoscape from "cytoscape";
import type { Row } from "../../api.ts";
import { resolveColor } from "../../theme.ts";

export type Node = Row<"graph"> & { label: string; tone: string };

/** The ID of the synthetic topic node. It cannot collide with a note ID. */
const TOPIC_NODE_ID = "#topic";
const PADDING = 36;
const MAX_FIT_ZOOM = 1.3;

const buildStylesheet = (): cytoscape.StylesheetJson => [
  {
    selector: "node",
    style: {
      width: "data(size)",
      height: "data(size)",
      label: "data(label)",
      color: resolveColor("text"),
      "font-size": 11,
      "font-family": getComputedStyle(document.body).fontFamily,
      "min-zoomed-font-size": 6,
      "text-valign": "bottom",
      "text-margin-y": 5,
      "text-wrap": "ellipsis",
      "text-max-width": "104px",
      "text-outline-color": resolveColor("surface"),
      "text-outline-width": 2,
    },
  },
  { selector: "node[kind = 'session']", style: { shape: "round-diamond", color: resolveColor("muted") } },
  {
    selector: "node[kind = 'topic']",
    style: { shape: "round-hexagon", "font-size": 14, "font-weight": "bold" },
  },
  { selector: "node[?superseded]", style: { "background-opacity": 0.35, color: resolveColor("muted") } },
  {
    selector: "edge",
    style: {
      width: 1.2,
      "curve-style": "straight",
      "line-color": resolveColor("line-strong"),
      "line-style": "dashed",
      "line-dash-pattern": [2, 3],
    },
  },
  ...Object.entries({ ref: "grey", supersedes: "violet" }).map(([kind, tone]) => ({
    selector: `edge[kind = '${kind}']`,
    style: {
      ...({ "line-style": kind === "ref" ? "solid" : "dashed", "target-arrow-shape": "triangle" } as const),
      "line-dash-pattern": [7, 4],
      "line-color": resolveColor(tone),
      "target-arrow-color": resolveColor(tone),
      "arrow-scale": 0.8,
    },
  })),
  { selector: ".faded", style: { opacity: 0.22 } },
  { selector: ".chosen", style: { "border-width": 3, "border-color": resolveColor("text") } },
];

function buildElements(nodes: Node[]): cytoscape.ElementDefinition[] {
  const roots = nodes.filter(({ depth }) => depth === 0);
  // A topic's notes may have no links, so a synthetic topic node connects them.
  const topicNodes = roots
    .slice(1, 2)
    .map(({ topic, tone }) => ({ id: TOPIC_NODE_ID, kind: "topic", label: topic, tone, superseded: false }));
  const edges = [
    ...nodes.flatMap((node) => node.edges),
    ...topicNodes.flatMap(() => roots.map(({ id }) => ({ from: id, to: TOPIC_NODE_ID, kind: "topic" }))),
  ];
  const getDegree = (id: string) => edges.filter(({ from, to }) => from === id || to === id).length;
  return [
    ...[...topicNodes, ...nodes].map(({ id, kind, label, tone, superseded }, index) => ({
      data: { id, kind, label, tone, superseded, size: Math.min(34, 14 + 2.5 * getDegree(id)) },
      // Initial positions are on a spiral, not random, so that a graph gets a similar layout every time.
      position: {
        x: 60 * Math.sqrt(index) * Math.cos(2.4 * index),
        y: 60 * Math.sqrt(index) * Math.sin(2.4 * index),
      },
    })),
    ...edges.map(({ from, to, kind }) => ({ data: { source: from, target: to, kind } })),
  ];
}

export class Network {
  readonly #cy: cytoscape.Core;
  readonly #resizeObserver = new ResizeObserver(() => this.fit());

  constructor(
    container: HTMLElement,
    nodes: Node[],
    handlers: Record<"choose" | "open", (id?: string) => void>,
  ) {
    const layout = { name: "preset" };
    this.#cy = cytoscape({
      container,
      elements: buildElements(nodes),
      layout,
      minZoom: 0.1,
      maxZoom: 3,
      autounselectify: true,
    });
    this.applyTheme();
    this.#cy
      .layout({
        name: "cose",
        animate: false,
        numIter: 400,
        nodeRepulsion: () => 60_000,
        idealEdgeLength: () => 70,
        componentSpacing: 90,
      })
      .run();
    this.#stretchLayout();
    this.#cy.on("tap", ({ target }) =>
      handlers.choose(target !== this.#cy && target.isNode() ? target.id() : undefined),
    );
    this.#cy.on("dbltap", "node", ({ target }) => handlers.open(target.id()));
    this.#resizeObserver.observe(container);
  }

  /** Stretches the roughly circular layout horizontally, because labels and most containers are wide. */
  #stretchLayout(): void {
    const { w, h } = this.#cy.nodes().boundingBox();
    const factor = Math.min(2, Math.max(1, this.#cy.width() / this.#cy.height() / (w / h)));
    this.#cy.nodes().positions((node) => ({ x: node.position("x") * factor, y: node.position("y") }));
  }

  /** Applies the colours of the current theme. */
  applyTheme(): void {
    const tones = new Set(this.#cy.nodes().map((node): string => node.data("tone")));
    const fills = [...tones].map((tone) => ({
      selector: `node[tone = '${tone}']`,
      style: { "background-color": resolveColor(tone) },
    }));
    this.#cy.style([...buildStylesheet(), ...fills]);
  }

  /** Highlights node `id`, and dims everything except it and its neighbours. */
  choose(id: string | undefined): void {
    const elements = this.#cy.elements().removeClass("chosen faded");
    const node = this.#cy.getElementById(id ?? "");
    if (node.nonempty()) elements.difference(node.addClass("chosen").closedNeighborhood()).addClass("faded");
  }

  zoom(factor: number): void {
    const renderedPosition = { x: this.#cy.width() / 2, y: this.#cy.height() / 2 };
    this.#cy.zoom({ level: this.#cy.zoom() * factor, renderedPosition });
  }

  fit(): void {
    this.#cy.resize().fit(undefined, PADDING);
    this.zoom(Math.min(1, MAX_FIT_ZOOM / this.#cy.zoom()));
  }

  close(): void {
    this.#resizeObserver.disconnect();
    this.#cy.destroy();
  }
}
