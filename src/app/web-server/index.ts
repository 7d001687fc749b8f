export { startWebApp } from "./server.ts";
