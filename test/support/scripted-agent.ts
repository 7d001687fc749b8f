/** A mock agent that prints a vendor's output format and calls no model. It is a shell script, for fast startup. */
import fs from "node:fs";
import path from "node:path";

export interface Rule {
  /** Substrings that the prompt must all contain. The first matching rule applies. */
  when?: string | string[];
  /** Maximum number of calls to which the rule applies. */
  times?: number;
  /** Shell code run before replying, in the agent's working directory. $n is the call number, $prompt the prompt. */
  shell?: string;
  /** An object is sent as JSON. */
  reply?: string | object;
  /** Fails with this message, in the vendor's error format. */
  error?: string;
  /** Printed instead of the vendor's format. */
  raw?: string;
  /** The call's cost. Claude Code reports its session's total in `total_cost_usd`; null omits that field. */
  cost?: number | null;
}

const quoteShellWord = (text) => `'${text.replaceAll("'", `'\\''`)}'`;
const buildPrintCommand = (text) =>
  `printf '%s\\n' ${quoteShellWord(text).replaceAll("@SESSION@", `'"$session"'`).replace('"@COST@"', `'"$(add_cost)"'`)}`;
const buildPrintJsonCommand = (...events) =>
  buildPrintCommand(events.map((event) => JSON.stringify(event)).join("\n"));

const REPLY_BUILDERS = {
  claude: (text, { error, cost = 0.01 }: Rule) =>
    `cost=${cost}; ${buildPrintJsonCommand({
      type: "result",
      subtype: "success",
      is_error: Boolean(error),
      result: error ?? text,
      session_id: "@SESSION@",
      total_cost_usd: cost === null ? undefined : "@COST@",
      usage: { input_tokens: 60, cache_read_input_tokens: 40, output_tokens: 10 },
    })}`,
  codex: (text, { error }: Rule) =>
    error
      ? buildPrintJsonCommand({ type: "turn.failed", error: { message: error } })
      : buildPrintJsonCommand(
          { type: "error", message: "Reconnecting... 1/5" },
          { type: "item.completed", item: { type: "agent_message", text } },
          {
            type: "turn.completed",
            usage: { input_tokens: 100, cached_input_tokens: 40, output_tokens: 10 },
          },
        ),
  command: (text, { error }: Rule) => (error ? `${buildPrintCommand(error)} >&2` : buildPrintCommand(text)),
};

function buildRuleBranch(rule: Rule, index, provider) {
  const { when = [], times, shell = "", reply = "OK", raw, error } = rule;
  const conditions = [when].flat().map((text) => `has ${quoteShellWord(text)}`);
  const text = typeof reply === "string" ? reply : JSON.stringify(reply);
  return `if ${[...conditions, times ? `take rule${index} ${times}` : "true"].join(" && ")}; then
${shell}
${raw === undefined ? REPLY_BUILDERS[provider](text, rule) : buildPrintCommand(raw)}
exit ${error ? 1 : 0}
fi`;
}

/** Writes the script into the empty `directory`. `agent` is the argument of `callAgent`; `script` replaces the rules. */
export function createScriptedAgent(directory: string, provider: keyof typeof REPLY_BUILDERS, rules: Rule[]) {
  const program = path.join(directory, provider);
  const writeScript = (rules: Rule[]) => {
    for (const name of fs.readdirSync(directory))
      if (name.startsWith("rule")) fs.rmSync(path.join(directory, name));
    const text = `#!/bin/sh
here=${quoteShellWord(directory)}
prompt=$(cat)
has() { case $prompt in *"$1"*) return 0;; esac; return 1; }
# Acquires the first free number up to $2. With noclobber, only one of several racing calls gets it.
take() {
  i=1
  while [ $i -le $2 ]; do
    if [ ! -e "$here/$1.$i" ] && (set -C; : >"$here/$1.$i") 2>/dev/null; then return 0; fi
    i=$((i + 1))
  done
  return 1
}
add_cost() { echo "$cost" >>"$here/cost.$session"; LC_ALL=C awk '{ total += $1 } END { print total }' "$here/cost.$session"; }
take call 100000; n=$i
printf '%s\\0' "$PWD" "$prompt" "$@" >"$here/call.$n"
session=00000000-0000-4000-8000-$((100000000000 + n))
for arg; do case $arg in ????????-????-????-????-????????????) session=$arg;; esac; done
${provider === "codex" ? buildPrintJsonCommand({ type: "thread.started", thread_id: "@SESSION@" }) : ""}
${rules.map((rule, index) => buildRuleBranch(rule, index, provider)).join("\n")}
echo "no rule fits this prompt" >&2
exit 1
`;
    fs.rmSync(program, { force: true });
    fs.writeFileSync(program, text, { mode: 0o755 });
  };
  writeScript(rules);
  return {
    program,
    agent: { provider, command: [program] },
    script: writeScript,
    /** Returns every call received, in order. */
    calls: () =>
      fs
        .readdirSync(directory)
        .filter((name) => name.startsWith("call."))
        .map((_, index) => {
          const fields = fs.readFileSync(path.join(directory, `call.${index + 1}`), "utf8").split("\0");
          const [cwd = "", prompt = "", ...args] = fields.slice(0, -1);
          return { cwd, prompt, args };
        }),
  };
}
