import { useEffect, useRef } from "preact/hooks";
import { IconButton } from "../../components/controls.tsx";
import { QueryResult } from "../../components/states.tsx";
import { formatPlural } from "../../format.ts";
import { useLoad } from "../../query.ts";
import { updateRoute } from "../../route.ts";
import { useStore } from "../../store.ts";
import { themeStore } from "../../theme.ts";
import type { Network, Node } from "./network.ts";

const ZOOM_STEP = 1.3;

export function Canvas({ nodes, selected }: { nodes: Node[]; selected: string | undefined }) {
  const library = useLoad("network", () => import("./network.ts"));
  const container = useRef<HTMLDivElement>(null);
  const network = useRef<Network | undefined>(undefined);
  // Effects depend on the serialized nodes, so that an unrelated write does not reset panning and dragging.
  const content = JSON.stringify(nodes);
  useEffect(() => {
    if (!library.value || !container.current) return;
    network.current = new library.value.Network(container.current, nodes, {
      choose: (node) => updateRoute({ node }, "replace"),
      open: (id) => nodes.some((node) => node.id === id && node.kind === "note") && updateRoute({ note: id }),
    });
    return () => {
      network.current?.close();
      network.current = undefined;
    };
  }, [library.value, content]);
  useEffect(() => network.current?.choose(selected), [library.value, content, selected]);
  useEffect(() => network.current?.applyTheme(), [useStore(themeStore)]);
  return (
    <QueryResult query={library}>
      {() => (
        <div class="network">
          <div
            ref={container}
            role="img"
            aria-label={`A graph of ${formatPlural(nodes.length, "node")}, also shown in the list`}
          />
          <span class="zoom">
            <IconButton icon="plus" label="Zoom in" onClick={() => network.current?.zoom(ZOOM_STEP)} />
            <IconButton icon="minus" label="Zoom out" onClick={() => network.current?.zoom(1 / ZOOM_STEP)} />
            <IconButton icon="fit" label="Fit to the frame" onClick={() => network.current?.fit()} />
          </span>
        </div>
      )}
    </QueryResult>
  );
}
