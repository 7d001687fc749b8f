/** The subset of OpenClaw's plugin API that Harbor uses. */

export interface Settings {
  command?: string[];
  home?: string;
  role?: string;
  autoCapture?: boolean;
}

/** Which fields are set depends on the event type. */
export interface HostEvent {
  sessionId?: string;
  messages?: unknown[];
  toolName?: string;
  toolCallId?: string;
  params?: { command?: unknown };
  error?: string;
}

export interface HostContext {
  sessionId?: string;
  sessionKey?: string;
  workspaceDir?: string;
  modelId?: string;
}

export interface Host {
  pluginConfig?: Settings;
  logger: { warn(message: string): void };
  on(name: string, handler: (event: HostEvent, context: HostContext) => Promise<object | undefined>): void;
}
