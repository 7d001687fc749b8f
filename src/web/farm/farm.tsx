/** The farm component: read-only in the web app, interactive in the MCP card. */
import { useEffect, useMemo, useState } from "preact/hooks";
import type { CropType } from "../../../schemas/farm.ts";
import type { FarmStatus, NeighbourFarm, PlotRow } from "../../workflows/farm/index.ts";
import { CropArt, GenomeArt, SeedArt, type SessionCrop } from "./art.tsx";
import "./farm.css";
import { Field, type PlotAction } from "./field.tsx";

/** Calls the `harbor_farm` tool. Rejects with its error, if any. */
export type FarmToolCaller = <Row>(input: {
  action: string;
  [name: string]: string | number;
}) => Promise<Row>;

/** Returns the current server time, which may differ from the browser's, and re-renders every second. */
function useServerTime(serverTime: string): number {
  const offset = useMemo(() => Date.parse(serverTime) - Date.now(), [serverTime]);
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setTick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return Date.now() + offset;
}

function SessionCrops({ crops }: { crops: (SessionCrop | NeighbourFarm["session_crops"][number])[] }) {
  return (
    <ul class="farm-crops" aria-label="Session crops">
      {crops.map((crop) => (
        <li key={crop.id} data-rarity={crop.rarity}>
          {"genome" in crop ? (
            <GenomeArt genome={crop.genome} />
          ) : (
            <SeedArt hasSprouted={crop.stage !== "seed"} />
          )}
          <strong>{crop.display_name}</strong>
          <span class="farm-rarity">{crop.rarity}</span>
          {"receipt" in crop && (
            <small>
              {crop.receipt.source} · {crop.receipt.duration_bucket} · tools: {crop.receipt.tool_bucket}
            </small>
          )}
        </li>
      ))}
    </ul>
  );
}

function Neighbours({
  social,
  onConnect,
  onVisit,
}: {
  social: FarmStatus["social"];
  onConnect: ((code: string) => void) | undefined;
  onVisit: ((code: string) => void) | undefined;
}) {
  const [code, setCode] = useState("");
  if (!social.farm_code)
    return <p class="farm-note">To have neighbours, sync through the same relay as your friends.</p>;
  return (
    <div class="farm-row">
      <span>
        Your code is <code>{social.farm_code}</code>
      </span>
      {social.neighbors.map(({ farm_code, display_name }) => (
        <button key={farm_code} type="button" disabled={!onVisit} onClick={() => onVisit?.(farm_code)}>
          {onVisit ? `Visit ${display_name}` : display_name}
        </button>
      ))}
      {/* Not a <form>, because a sandboxed iframe may block submission. */}
      {onConnect && (
        <span class="farm-row farm-connect">
          <input
            aria-label="A friend's code"
            placeholder="A friend's code"
            value={code}
            onInput={(event) => setCode(event.currentTarget.value)}
            onKeyDown={({ key }) => key === "Enter" && onConnect(code)}
          />
          <button type="button" disabled={!code} onClick={() => onConnect(code)}>
            Connect
          </button>
        </span>
      )}
    </div>
  );
}

/** Read-only if `play` is undefined. */
export function Farm({ farm, callTool }: { farm: FarmStatus; callTool?: FarmToolCaller }) {
  const now = useServerTime(farm.server_time);
  const [seed, setSeed] = useState<CropType>("wheat");
  const [visitedFarm, setVisitedFarm] = useState<NeighbourFarm>();
  const [statusMessage, setStatusMessage] = useState("");
  const { profile, social } = farm;
  const runAction = (action: (call: FarmToolCaller) => Promise<string>) =>
    callTool &&
    void action(callTool).then(setStatusMessage, (error: Error) => setStatusMessage(error.message));
  const visitFarm = async (call: FarmToolCaller, farm_code: string) =>
    setVisitedFarm(await call<NeighbourFarm>({ action: "visit", farm_code }));
  const createCollectAction = (label: string, input: Parameters<FarmToolCaller>[0]) => ({
    label,
    onClick: () =>
      runAction(async (call) => {
        const { reward, crop_type } = await call<{ reward: number; crop_type: string }>(input);
        if (visitedFarm) await visitFarm(call, visitedFarm.farm_code);
        return `+${reward} coins for ${crop_type}`;
      }),
  });
  const createPlantAction = (plot_index: number) => ({
    label: `Plant ${seed}`,
    onClick: () =>
      runAction((call) =>
        call({ action: "plant", plot_index, crop_type: seed }).then(() => `Planted ${seed}`),
      ),
  });
  function getPlotAction(
    { plot_index, crop_type, can_forage }: PlotRow,
    isRipe: boolean,
  ): PlotAction | undefined {
    if (!callTool) return undefined;
    if (visitedFarm) {
      return can_forage
        ? createCollectAction("Forage", { action: "forage", farm_code: visitedFarm.farm_code, plot_index })
        : undefined;
    }
    if (isRipe) return createCollectAction("Harvest", { action: "harvest", plot_index });
    return crop_type ? undefined : createPlantAction(plot_index);
  }
  const crops = (visitedFarm ?? farm).session_crops;
  return (
    <div class="farm">
      <header class="farm-sky">
        <div>
          <h2>{(visitedFarm ?? social).display_name}</h2>
          <span>Level {(visitedFarm ?? profile).level}</span>
          {!visitedFarm && (
            <progress aria-label="Experience" value={profile.xp} max={profile.next_level_xp} />
          )}
        </div>
        <span class="farm-purse">{profile.coins} coins</span>
      </header>
      <Field plots={(visitedFarm ?? farm).plots} now={now} getAction={getPlotAction} />
      <div class="farm-shed">
        {visitedFarm && (
          <button type="button" onClick={() => setVisitedFarm(undefined)}>
            Go home
          </button>
        )}
        {callTool && !visitedFarm && (
          <div class="farm-row">
            {(Object.keys(farm.crops) as CropType[]).map((crop) => (
              <button
                key={crop}
                type="button"
                class="farm-seed"
                aria-pressed={crop === seed}
                onClick={() => setSeed(crop)}
              >
                <CropArt crop={crop} growth={1} />
                <span>
                  {farm.crops[crop].name}
                  <small>
                    {farm.crops[crop].cost} → {farm.crops[crop].reward} in{" "}
                    {farm.crops[crop].grow_seconds / 60} min
                  </small>
                </span>
              </button>
            ))}
          </div>
        )}
        <p class="farm-note" role="status">
          {statusMessage || farm.void_actions.map(({ reason }) => `An action was void: ${reason}.`)[0]}
        </p>
        {crops.length > 0 ? (
          <SessionCrops crops={crops} />
        ) : (
          <p class="farm-note">Each agent session grows a mystery seed here.</p>
        )}
        <Neighbours
          social={social}
          onConnect={
            callTool &&
            ((farm_code) =>
              runAction((call) =>
                call({ action: "connect", farm_code }).then(() => "You have a new neighbour"),
              ))
          }
          onVisit={callTool && ((code) => runAction((call) => visitFarm(call, code).then(() => "")))}
        />
      </div>
    </div>
  );
}
