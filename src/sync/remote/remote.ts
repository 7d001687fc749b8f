import type { CallReply, CallRequest } from "../../../schemas/relay.ts";

export type RemoteDocument = NonNullable<CallReply<"list">["docs"]>[number];
export type FetchedPage = NonNullable<CallReply<"fetch">["found"]>;

/** A store of an account's encrypted chunks: a relay or a directory. Its responses are untrusted. */
export interface Remote {
  list(): Promise<RemoteDocument[]>;
  /** Returns undefined if the remote cannot resume from the position `after`. */
  fetch(doc: string, after?: string): Promise<FetchedPage | undefined>;
  store(request: CallRequest<"store">): Promise<CallReply<"store">>;
  /** Exchanges only the missing changes between `files` and the remote's copy, and returns those received. */
  reconcile?(doc: string, files: Uint8Array[]): Promise<{ gained: Uint8Array; position: string }>;
  /** Directory remote only: the files fetched since the last listing that are permanently corrupt. */
  listDamagedFiles?(): string[];
  retire(doc: string, at: string | undefined): Promise<boolean>;
  listDevices(): Promise<Pick<CallReply<"devices">, "devices"> & Partial<CallReply<"devices">>>;
  /** Sets this device's encrypted `name`. */
  rename(name: Uint8Array): Promise<void>;
  revoke(device: string): Promise<void>;
  putBlob(request: CallRequest<"drop">): Promise<number>;
  listBlobs(): Promise<CallReply<"drops">["drops"]>;
  deleteBlob(drop: string): Promise<void>;
  /** Relay only, because accounts can find each other only on a relay. */
  registerAlias?(name: string): Promise<void>;
  resolveAlias?(name: string): Promise<string | undefined>;
  /** Calls `listener` if the remote may have changed or the connection has closed. */
  watch(listener: () => void): void;
  close(): void;
}

/** A device's account ID, signing key seed and encrypted name. */
export interface DeviceCredentials {
  account: string;
  seed: string;
  name: Uint8Array;
}

/** The enrolment and login methods of one remote. */
export interface AuthClient {
  signUp(credentials: DeviceCredentials, recovery: string, token: string | undefined): Promise<void>;
  recover(credentials: DeviceCredentials, recoverySeed: string): Promise<void>;
  /** `codeLabel` names the kind of code in error messages. */
  claim(
    credentials: Omit<DeviceCredentials, "name">,
    drop: string,
    codeLabel: string,
  ): Promise<CallReply<"claim">>;
  logIn(account: string, seed: string): Promise<Remote>;
}
