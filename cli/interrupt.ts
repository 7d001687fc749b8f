/** Returns a signal that aborts on SIGINT or SIGTERM. Repeating that signal terminates the process. */
export function createInterruptSignal(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => controller.abort());
  return controller.signal;
}
