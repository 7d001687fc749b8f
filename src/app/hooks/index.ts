export { composeHookOutput } from "./compose.ts";
