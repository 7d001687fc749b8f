import type { ConnectionListener, ContextRunner } from "../../core/operation/index.ts";
import { SessionUsageRecorder } from "./usage-recorder.ts";

/** Records the tool calls of an MCP connection as its session's crop. */
export function createUsageListener(withContext: ContextRunner): ConnectionListener {
  const recorder = new SessionUsageRecorder(withContext);
  return {
    async beforeCall(group, caller) {
      recorder.countCall(caller);
      // A farm tool's reply must already include this session's crop.
      if (group === "farm") await recorder.flush();
    },
    close: () => recorder.endSession(),
  };
}
