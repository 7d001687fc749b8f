import { frameBrief, getContextBrief } from "../../src/memory/brief/index.ts";
import { createCommand } from "../command.ts";

export const commands = {
  context: createCommand(getContextBrief, { text: frameBrief, printsHint: true }),
};
