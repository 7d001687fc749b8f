import type { ChartConfiguration } from "chart.js";
import { useEffect, useRef } from "preact/hooks";
import { useLoad } from "../query.ts";
import { useStore } from "../store.ts";
import { resolveColor, themeStore } from "../theme.ts";
import { QueryResult } from "./states.tsx";

interface Props<Data> {
  /** The accessible description of the chart. */
  label: string;
  data: Data;
  /** Called again when the data or the theme changes. */
  configure(data: Data): ChartConfiguration;
}

export function Chart<Data>({ label, data, configure }: Props<Data>) {
  const library = useLoad("chart", () => import("./chart-library.ts"));
  const canvas = useRef<HTMLCanvasElement>(null);
  const currentTheme = useStore(themeStore);
  useEffect(() => {
    if (!library.value || !canvas.current) return;
    const { Chart: ChartJs } = library.value;
    ChartJs.defaults.color = resolveColor("muted");
    ChartJs.defaults.borderColor = resolveColor("line");
    const chart = new ChartJs(canvas.current, configure(data));
    return () => chart.destroy();
  }, [library.value, data, currentTheme]);
  return (
    <QueryResult query={library}>
      {() => (
        <div class="chart">
          <canvas ref={canvas} role="img" aria-label={label} />
        </div>
      )}
    </QueryResult>
  );
}
