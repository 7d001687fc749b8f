import { ProcessTree } from "../../platform/process/index.ts";
import { readMessages } from "./lines.ts";
import type { Upstream } from "./upstream.ts";

/** How long to wait for a process that escaped the tree and holds the pipes open. */
const DRAIN_MS = 1000;

/** Starts a stdio server. `onDiagnostic` receives whole stderr lines, so that no secret is split. */
export function startCommandUpstream(
  [command = "", ...args]: string[],
  env: NodeJS.ProcessEnv,
  onDiagnostic: (line: string) => void,
): Upstream {
  const tree = new ProcessTree(command, args, { env });
  const diagnostics = (async () => {
    for await (const line of readMessages(tree.stderr)) onDiagnostic(line);
  })().catch(() => {});
  void tree.exited.then(() =>
    setTimeout(
      () => [tree.stdout, tree.stderr].map((pipe) => pipe.readableEnded || pipe.push(null)),
      DRAIN_MS,
    ).unref(),
  );
  return {
    send: (line) => void tree.stdin.write(`${line}\n`),
    lines: readMessages(tree.stdout),
    async stop(timeoutMs) {
      const exit = await tree.stop(timeoutMs);
      await diagnostics;
      return exit;
    },
  };
}
