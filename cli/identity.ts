import type { Command } from "./command.ts";

const FLAGS = {
  "--tenant <name>": 'Tenant of the skills or turns; also $HARBOR_TENANT, else "local"',
  "--user <name>": "User of the skills or turns; also $HARBOR_USER",
  "--session <name>": "Session of the skills or turns; also $HARBOR_SESSION",
};

const getString = (value: unknown) => (typeof value === "string" ? value : undefined);

function addCallerFlags(command: Command): Command {
  return {
    ...command,
    flags: { ...command.flags, ...FLAGS },
    ...(command.modes && { modes: addIdentityFlags(command.modes) }),
    run({ tenant, user, session, ...input }, terminal) {
      const caller = {
        ...terminal.caller,
        tenant: getString(tenant),
        user: getString(user),
        session: getString(session) ?? terminal.caller.session,
      };
      return command.run(input, {
        ...terminal,
        caller,
        call: (operation, callInput) => terminal.call(operation, callInput, caller),
      });
    },
  };
}

/** Adds the caller identity flags to `commands`. They are not operation inputs, so no tool exposes them. */
export const addIdentityFlags = (commands: Record<string, Command>): Record<string, Command> =>
  Object.fromEntries(Object.entries(commands).map(([path, command]) => [path, addCallerFlags(command)]));
