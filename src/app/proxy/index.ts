export { proxyInput, serveProxy } from "./serve.ts";
