import { Box, type Key, render, Text, useApp, useInput, useStdin, useWindowSize } from "ink";
import { useEffect, useRef, useState } from "react";
import { Runtime, readEnvironmentCaller } from "../../src/app/runtime.ts";
import { formatCount } from "../../src/platform/text/index.ts";
import { sanitizeTerminalText } from "../output.ts";
import { formatUsage } from "../run-text.ts";
import { type Actions, createActions, type Dialog, HELP, KEYS, type Snapshot } from "./actions.ts";
import { DialogView, Line, Pane, TaskTable } from "./panes.tsx";

const REFRESH_MS = 2000;
/** Escape sequences of F1, which Ink's `useInput` does not report. */
const F1 = ["\x1bOP", "\x1b[11~", "\x1b[[A"];
const [ENTER_ALTERNATE_SCREEN, LEAVE_ALTERNATE_SCREEN] = ["\x1b[?1049h\x1b[H", "\x1b[?1049l"];
/** The terminal rows used by everything except the task and event lists. */
const FIXED_ROWS = 16;

const clampIndex = (index: number, length: number) => Math.max(0, Math.min(index, length - 1));

export function App({ actions, initialRunId }: { actions: Actions; initialRunId: string | undefined }) {
  const { exit } = useApp();
  const { stdin } = useStdin();
  const { columns, rows } = useWindowSize();
  const [requestedId, setRequestedId] = useState(initialRunId);
  const [{ ids, run }, setSnapshot] = useState<Snapshot>({ ids: [], run: undefined });
  const [tick, setTick] = useState(0);
  const [focus, setFocus] = useState(0);
  const [button, setButton] = useState(0);
  /** The selected button, in a ref because keys that arrive together are handled before the next render. */
  const buttonIndex = useRef(0);
  const [row, setRow] = useState(0);
  const [dialog, setDialog] = useState<Dialog>();
  const [error, setError] = useState("");
  const refresh = () => setTick((previous) => previous + 1);
  const showError = ({ message }: Error) => setError(message);

  useEffect(() => {
    let isCurrent = true;
    actions.load(requestedId).then((loaded) => isCurrent && setSnapshot(loaded), showError);
    const timer = setTimeout(refresh, REFRESH_MS);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [requestedId, tick]);
  useEffect(() => {
    const onKey = (bytes: unknown) => F1.includes(String(bytes)) && setDialog(HELP);
    stdin.on("data", onKey);
    return () => {
      stdin.off("data", onKey);
    };
  }, []);

  const buttons = Object.entries(actions.buttons);
  const panes = run ? ["buttons", "tasks", "runs"] : ["buttons"];
  const pane = panes[focus % panes.length];
  const selectedIndex = clampIndex(row, run?.tasks.length ?? 0);
  const task = run?.tasks[selectedIndex];
  const runIndex = ids.indexOf(run?.id ?? "");
  const openDialog = (action: Promise<Dialog> | undefined) => {
    setError("");
    action?.then(setDialog, showError).finally(refresh);
  };

  function moveSelection(key: Key): void {
    const down = Number(key.downArrow) - Number(key.upArrow);
    const right = Number(key.rightArrow) - Number(key.leftArrow);
    const taskCount = run?.tasks.length ?? 0;
    if (pane === "runs" && down + right !== 0)
      setRequestedId(ids[clampIndex(runIndex + down + right, ids.length)]);
    else if (down) setRow((previous) => clampIndex(clampIndex(previous, taskCount) + down, taskCount));
    else if (pane === "buttons") {
      buttonIndex.current = clampIndex(buttonIndex.current + right, buttons.length);
      setButton(buttonIndex.current);
    }
  }

  function handleDialogKey({ confirm }: Dialog, input: string, key: Key): void {
    if (input === "y") confirm?.().then(setRequestedId, showError).finally(refresh);
    if (key.escape || input === "y" || input === "n") setDialog(undefined);
  }

  useInput((input, key) => {
    if (input === "q") exit();
    else if (dialog) handleDialogKey(dialog, input, key);
    else if (key.tab) setFocus((previous) => previous + (key.shift ? panes.length - 1 : 1));
    else if (input === "r") refresh();
    else if (input === "?") setDialog(HELP);
    else if (input === "p") openDialog(actions.showSuggestions());
    else if (key.return && pane === "buttons") openDialog(buttons[buttonIndex.current]?.[1](run?.id));
    else if ((input === "e" || key.return) && run && task) openDialog(actions.showEvidence(run.id, task.id));
    else moveSelection(key);
  });

  if (dialog) return <DialogView key={dialog.title} dialog={dialog} columns={columns} rows={rows} />;
  const freeRows = Math.max(2, rows - FIXED_ROWS - Math.ceil(error.length / columns));
  const taskRows = Math.min(run?.tasks.length ?? 1, Math.max(freeRows - 8, Math.ceil(freeRows / 2)));
  return (
    <Box flexDirection="column">
      <Pane isFocused={pane === "buttons"}>
        <Text wrap="truncate-end">
          {buttons.map(([label], index) => (
            <Text key={label} inverse={pane === "buttons" && index === button}>
              {index === button ? `[${label}]` : ` ${label} `}
            </Text>
          ))}
        </Text>
      </Pane>
      {run && (
        <Pane isFocused={pane === "runs"}>
          <Line
            bold
            text={`Run ${run.id} (${runIndex + 1} of ${ids.length}) · ${run.status} · ${run.completed} of ${run.total} tasks`}
          />
          <Line text={formatUsage(run)} />
          <Line text={run.stop_reason ?? run.branch} {...(run.stop_reason && { color: "yellow" })} />
        </Pane>
      )}
      {error && <Text color="red">{sanitizeTerminalText(error)}</Text>}
      <Pane isFocused={pane === "tasks"}>
        {run ? (
          <TaskTable tasks={run.tasks} selectedIndex={selectedIndex} rows={taskRows} />
        ) : (
          <Line text="No run yet. Set up writes a sample backlog." />
        )}
      </Pane>
      {task && (
        <Box flexDirection="column" paddingX={2}>
          <Line
            text={`${task.id} · ${task.priority} · ${formatCount(task.attempts, "attempt")} · depends on ${task.dependencies.join(", ") || "nothing"}`}
          />
          <Line text={[task.blocked_reason, task.next_action].filter(Boolean).join(" · ")} />
        </Box>
      )}
      {run && (
        <Pane>
          {run.events.slice(-(freeRows - taskRows)).map(({ at, text }, index) => (
            <Line
              key={`${at}${index}`}
              dimColor
              text={`${new Date(at).toTimeString().slice(0, 8)}  ${text}`}
            />
          ))}
        </Pane>
      )}
      <Line dimColor text={KEYS} />
    </Box>
  );
}

export async function showDashboard({
  repo,
  run_id,
  role,
}: {
  repo?: string;
  run_id?: string;
  role?: string;
}) {
  const runtime = new Runtime();
  const actions = createActions(
    runtime,
    { ...readEnvironmentCaller(), role, workingDirectory: process.cwd() },
    repo,
  );
  process.stdout.write(ENTER_ALTERNATE_SCREEN);
  const app = render(<App actions={actions} initialRunId={run_id} />);
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => app.unmount());
  try {
    await app.waitUntilExit();
  } finally {
    process.stdout.write(LEAVE_ALTERNATE_SCREEN);
    await runtime.close();
  }
  process.exit(0);
}
