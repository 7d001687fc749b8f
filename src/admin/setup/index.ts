export { CLIENT_NAMES } from "./clients.ts";
export { inspectClients } from "./inspect.ts";
export { resolvePackagePath } from "./launcher.ts";
export { setUpClients } from "./setup.ts";
