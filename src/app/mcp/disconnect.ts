const PARENT_CHECK_MS = 1000;

/** Resolves when the client closes a pipe, sends a signal, or dies while another process holds its pipe open. */
export function waitForDisconnect(): Promise<"closed" | "left"> {
  const parent = process.ppid;
  return new Promise((resolve) => {
    const onLeft = () => resolve("left");
    process.stdin.once("end", () => resolve("closed")).once("error", onLeft);
    process.stdout.on("error", onLeft);
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, onLeft);
    setInterval(() => process.ppid !== parent && onLeft(), PARENT_CHECK_MS).unref();
  });
}
