/** The tenant, user and session that own a call's skills and turns. */
import { HarborError } from "../../schemas/envelope.ts";
import { computeOwnerKey, DEFAULT_TENANT } from "../platform/text/index.ts";
import { type Caller, type Context, createEventDraft } from "./operation/index.ts";

export type Identity = Record<"tenant" | "user" | "session", string>;

const DEFAULT_IDENTITY = DEFAULT_TENANT;

/** Missing fields are empty strings. */
export function getCallerIdentity({ tenant, user, session, needsIdentity }: Caller): Identity {
  const resolveField = (value: string | undefined, variable = "") =>
    value?.trim() || (needsIdentity ? "" : process.env[variable]?.trim() || DEFAULT_IDENTITY);
  return {
    tenant: resolveField(tenant, "HARBOR_TENANT"),
    user: resolveField(user, "HARBOR_USER"),
    session: resolveField(session),
  };
}

export const listMissingIdentityFields = (identity: Identity): string[] =>
  Object.entries(identity).flatMap(([field, value]) => (value ? [] : field));

/** If the tenant, user or session is missing, commits an `identity.refused` event and throws. */
export async function requireIdentity(operation: string, context: Context): Promise<Identity> {
  const identity = getCallerIdentity(context.caller);
  const missing = listMissingIdentityFields(identity);
  if (missing.length === 0) return identity;
  await context.commit([createEventDraft("identity.refused", { operation, missing })]);
  throw new HarborError(
    "identity_required",
    `${operation} needs a ${missing.join(" and a ")}`,
    "Pass tenant, user and session to openHarbor or harbor.as.",
  );
}

export { computeOwnerKey };

export const getSessionKey = ({ tenant, user, session }: Identity): string =>
  computeOwnerKey("session", tenant, user, session);
