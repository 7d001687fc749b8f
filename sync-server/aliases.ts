/** An alias ("signpost" on the wire) maps a name to an account, for codes too short to contain an account id. */
import { RelayRejectionError } from "../schemas/relay.ts";
import type { Handlers } from "./request-context.ts";

export const aliasHandlers: Handlers<"signpost" | "follow"> = {
  /** An account has at most one alias, which never changes. */
  async signpost({ name }, { accountStore, record }) {
    if (record.signpost && record.signpost !== name) throw new RelayRejectionError("too_many");
    if (!record.signpost) await accountStore.saveRecord({ ...record, signpost: name });
    await accountStore.registerAlias(name);
    return {};
  },

  follow: async ({ name }, { accountStore }) => ({ account: await accountStore.resolveAlias(name) }),
};
