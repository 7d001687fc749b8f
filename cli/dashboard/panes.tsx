import { Box, Text, type TextProps, useInput } from "ink";
import { type ReactNode, useMemo, useState } from "react";
import wrapAnsi from "wrap-ansi";
import type { RunStatus } from "../../src/workflows/runs/index.ts";
import { sanitizeTerminalText } from "../output.ts";
import type { Dialog } from "./actions.ts";

/** Renders `text` on exactly one row. */
export const Line = ({ text, ...style }: { text: string } & TextProps) => (
  <Text wrap="truncate-end" {...style}>
    {sanitizeTerminalText(text).replace(/[\t\n]/g, " ") || " "}
  </Text>
);

export const Pane = ({
  isFocused,
  height,
  children,
}: {
  isFocused?: boolean;
  height?: number;
  children: ReactNode;
}) => (
  <Box
    flexDirection="column"
    flexShrink={0}
    borderStyle="round"
    borderColor={isFocused ? "cyan" : "gray"}
    paddingX={1}
    {...(height && { height })}
  >
    {children}
  </Box>
);

export function TaskTable({
  tasks,
  selectedIndex,
  rows,
}: {
  tasks: RunStatus["tasks"];
  selectedIndex: number;
  rows: number;
}) {
  const firstIndex = Math.max(0, Math.min(selectedIndex - (rows >> 1), tasks.length - rows));
  const idWidth = Math.max(...tasks.map(({ id }) => id.length));
  return tasks
    .slice(firstIndex, firstIndex + rows)
    .map(({ id, status, title, blocked }, index) => (
      <Line
        key={id}
        text={`${firstIndex + index === selectedIndex ? ">" : " "} ${id.padEnd(idWidth)}  ${(blocked ? "blocked" : status).padEnd(12)}  ${title}`}
        bold={firstIndex + index === selectedIndex}
        {...(blocked ? { color: "yellow" } : status === "COMPLETE" && { color: "green" })}
      />
    ));
}

export function DialogView({ dialog, columns, rows }: { dialog: Dialog; columns: number; rows: number }) {
  const [top, setTop] = useState(0);
  const lines = useMemo(
    () =>
      wrapAnsi(sanitizeTerminalText(dialog.text).replaceAll("\t", "  "), columns - 4, {
        hard: true,
        trim: false,
      }).split("\n"),
    [dialog, columns],
  );
  const visibleRows = Math.max(1, rows - 5);
  useInput((_, key) => {
    const delta =
      Number(key.downArrow) - Number(key.upArrow) + visibleRows * (Number(key.pageDown) - Number(key.pageUp));
    setTop((previous) => Math.max(0, Math.min(previous + delta, lines.length - visibleRows)));
  });
  const scrollStatus =
    lines.length > visibleRows ? ` · arrows scroll (${top + visibleRows} of ${lines.length})` : "";
  return (
    <Pane isFocused>
      <Line bold text={dialog.title} />
      <Text>{lines.slice(top, top + visibleRows).join("\n")}</Text>
      <Line dimColor text={dialog.confirm ? "y confirm · Esc cancel" : `Esc close${scrollStatus}`} />
    </Pane>
  );
}
