export { checkPolicy, explainRole } from "./govern.ts";
