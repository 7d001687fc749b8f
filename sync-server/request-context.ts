import type { CallName, CallReply, CallRequest } from "../schemas/relay.ts";
import type { Limits } from "./limits.ts";
import type { AccountRecord, AccountStore } from "./store/index.ts";

/** The context of one request by an authorized device, while its account is locked. */
export interface RequestContext {
  accountStore: AccountStore;
  record: AccountRecord;
  device: string;
  limits: Limits;
  now: number;
  /** Schedules a notification to the account's other devices, sent once the change is durable. */
  markChanged(): void;
}

export type Handlers<Names extends CallName> = {
  [Name in Names]: (request: CallRequest<Name>, context: RequestContext) => Promise<CallReply<Name>>;
};
