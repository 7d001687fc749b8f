import * as z from "zod";
import { defineOperation, RECALL_PERMISSION } from "../../src/core/operation/index.ts";
import { createCommand } from "../command.ts";

/** Each script queries the installed program, so it survives upgrades. With no candidates it completes file names. */
const SCRIPTS = {
  bash: `_harbor() {
  local word about
  COMPREPLY=()
  while IFS=$'\\t' read -r word about; do
    COMPREPLY+=("$word")
  done < <(harbor __complete "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _harbor harbor`,
  zsh: `#compdef harbor
_harbor() {
  local -a found
  found=(\${(f)"$(harbor __complete "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  found=("\${(@)found/$'\\t'/:}")
  _describe harbor found || _files
}
if [[ $funcstack[1] == _harbor ]]; then _harbor; else compdef _harbor harbor; fi`,
  fish: `function __harbor_complete
  set -l before (commandline -opc)
  set -l word (commandline -ct)
  harbor __complete $before[2..] "$word" 2>/dev/null; or true
end
complete -c harbor -f -a '(__harbor_complete)'
complete -c harbor -F -n 'not __harbor_complete | string length -q'`,
};

const getCompletionScript = defineOperation({
  description: "Print the script that completes commands and flags in a shell.",
  input: z.strictObject({ shell: z.enum(["bash", "zsh", "fish"]).describe("Your shell") }),
  permission: RECALL_PERMISSION,
  run: async ({ shell }) => ({ data: [{ script: SCRIPTS[shell] }] }),
});

export const commands = {
  completion: createCommand(getCompletionScript, {
    arguments: "<shell>",
    example: 'eval "$(harbor completion bash)"',
    text: ({ data: [row] }) => row?.script ?? "",
  }),
};
