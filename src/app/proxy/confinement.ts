/**
 * Restricts the protocol for a role. A role with field or layer rules gets only the messages that
 * Harbor can parse, because any other could contain a hidden field as text.
 */

import { type Role, WITHHELD } from "../../core/policy/index.ts";
import { filterContent } from "../../tools/curation/index.ts";
import { createErrorResponse, getArray, getObject, getString, type Message, RPC_ERRORS } from "./message.ts";

/** Methods that describe a server and return none of its data. */
const METADATA_METHODS =
  /^(initialize|server\/discover|ping|tools\/list|logging\/setLevel|subscriptions\/listen)$/;
const FILTERABLE =
  /^(tools\/call|resources\/(read|subscribe|unsubscribe|list|templates\/list)|prompts\/list)$/;
const WITHOUT_DATA =
  /^(ping|roots\/list|notifications\/(\w+\/list_changed|subscriptions\/acknowledged|resources\/updated))$/;

/** For requests other than tool calls. The role's connector rules treat `method` as a tool name. */
export function getMethodDenialReason(method: string, source: string, role: Role): string | undefined {
  if (METADATA_METHODS.test(method)) return undefined;
  if (
    role.hasPartialAccess &&
    (!FILTERABLE.test(method) || (method === "resources/read" && !role.canReadLayer("normalized")))
  )
    return `has rules that cannot be applied to ${method}`;
  return role.getCallDenialReason(source, method);
}

/** Filters a request or notification from the server. Returns undefined if it must be dropped. */
export function filterServerMessage(message: Message): Message | undefined {
  if (WITHOUT_DATA.test(String(message.method))) return message;
  if (message.method !== "notifications/progress") return undefined;
  const { progressToken, progress, total } = getObject(message.params);
  return { jsonrpc: "2.0", method: message.method, params: { progressToken, progress, total } };
}

/** Filters any server response except a completed tool call. */
export function filterResponse(response: Message, request: Message, role: Role): Message {
  if (METADATA_METHODS.test(String(request.method))) return response;
  const result = getObject(response.result);
  if (response.error || request.method === "tools/call" || result.resultType === "input_required")
    return createErrorResponse(
      response.id,
      Number(getObject(response.error).code) || RPC_ERRORS.internal,
      WITHHELD,
    );
  if (request.method !== "resources/read") return response;
  const contents = getArray(result.contents).map((entry) => {
    const content = filterContent(getString(getObject(entry).text) ?? "binary", role);
    return {
      uri: getObject(entry).uri,
      ...(content.kind === "json"
        ? { text: content.text, mimeType: "application/json" }
        : { text: WITHHELD }),
    };
  });
  const { resultType, ttlMs, cacheScope } = result;
  return { jsonrpc: "2.0", id: response.id, result: { contents, resultType, ttlMs, cacheScope } };
}
