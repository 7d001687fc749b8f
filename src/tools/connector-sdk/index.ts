/** The connector SDK, exported as the package's `sdk` subpath. */
export * as z from "zod";
export { type Call, type Connector, type Resource, resource } from "./declare.ts";
export { ConnectorError } from "./error.ts";
export type { Http, HttpReply, HttpRequest } from "./http.ts";
export { describe, serve } from "./serve.ts";
