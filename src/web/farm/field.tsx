import type { PlotRow } from "../../workflows/farm/index.ts";
import { CropArt } from "./art.tsx";

export interface PlotAction {
  label: string;
  onClick(): void;
}

interface Props {
  plots: PlotRow[];
  /** The current server time, in epoch milliseconds. */
  now: number;
  /** Returns the click action of `plot`, if it has one. */
  getAction(plot: PlotRow, isRipe: boolean): PlotAction | undefined;
}

const formatCountdown = (seconds: number) =>
  `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;

function formatPlotState({ crop_type }: PlotRow, remainingMs: number): string {
  if (!crop_type) return "Empty";
  return remainingMs <= 0 ? "Ripe" : formatCountdown(Math.ceil(remainingMs / 1000));
}

export const Field = ({ plots, now, getAction }: Props) => (
  <div class="farm-field">
    {plots.map((plot) => {
      const { plot_index, crop_type } = plot;
      const [plantedAt, readyAt] = [Date.parse(plot.planted_at ?? ""), Date.parse(plot.ready_at ?? "")];
      const growth = Math.max(0, (now - plantedAt) / (readyAt - plantedAt));
      const action = getAction(plot, growth >= 1);
      const state = formatPlotState(plot, readyAt - now);
      return (
        <button
          key={plot_index}
          type="button"
          class="farm-plot"
          data-ripe={growth >= 1}
          aria-label={`Plot ${plot_index}: ${[crop_type, state, action?.label].filter(Boolean).join(", ")}`}
          aria-disabled={!action}
          onClick={action?.onClick}
        >
          <span class="farm-number">{plot_index}</span>
          {crop_type ? (
            <CropArt crop={crop_type} growth={growth} />
          ) : (
            <svg viewBox="0 0 64 64" aria-hidden="true" />
          )}
          <span class="farm-sign">{action?.label ?? state}</span>
        </button>
      );
    })}
  </div>
);
