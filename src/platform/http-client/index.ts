export { AddressPolicy } from "./addresses.ts";
export { ConnectionPool } from "./connection-pool.ts";
export { decodeResponse, getMediaType } from "./decode-response.ts";
export {
  type OutgoingRequest,
  type RequestCredential,
  readBody,
  sendRequest,
  validateRequestUrl,
} from "./send.ts";
