/** Agent prompts. The first line names the role and the task; scripted agents match on it. */
import type { Task } from "../../../projections/runs/index.ts";
import type { AgentRole } from "../../../schemas/runs.ts";

type Parts = Record<string, unknown>;

const formatJsonInstruction = (form: string) => `End your reply with one JSON object of this form:\n${form}`;

const INSTRUCTIONS: Record<AgentRole, string> = {
  scheduler: `Choose which of these tasks to plan next, the most urgent first.
${formatJsonInstruction('{"task_ids": [<id>, ...]}')}`,
  planner: `Read the repository and plan this task. Change nothing. Reply with the whole plan in Markdown:
the files to change, the steps, and for each criterion the evidence that will show that it is met.`,
  plan_reviewer: `Judge this plan against the task and the repository as it is now. Change nothing.
Ask for rework only for a fault that would make the task fail. Ask a question only if a person must decide it.
${formatJsonInstruction('{"verdict": <"APPROVED", "REWORK" or "NEEDS_CLARIFICATION">, "feedback": <text>, "material_risks": [<text>], "questions": [<text>]}')}`,
  implementer: `Do this task in the current directory, which may hold earlier work on it. Run the checks if you can.
Do not commit, switch branches, push or publish, and do not weaken a test to make it pass.
Say what you changed. If you found out something that later tasks in this repository need to know, end with:
{"learned": [<one fact that stands on its own>]}`,
  acceptance: `Someone else did this task. Decide from the code and from what you can run whether each criterion is met.
Change no file. Give every criterion once, with the evidence that you saw; without evidence it is UNVERIFIED.
${formatJsonInstruction('{"verdict": <"PASS", "FAIL" or "UNVERIFIED">, "summary": <text>, "acceptance": [{"criterion_id": <such as "AC-1">, "status": <as verdict>, "evidence": <text>}], "commands_run": [<text>], "failures": [<text>], "risks": [<text>]}')}`,
  triage: `This task has failed repeatedly. Choose who looks into it: an INVESTIGATOR if the cause seems local,
an AUDITOR if it seems to lie in the approach or the wider code. Give them one question.
${formatJsonInstruction('{"role": <"INVESTIGATOR" or "AUDITOR">, "question": <text>}')}`,
  diagnosis: `This task has failed repeatedly. Find out why, and change nothing. A new implementer will get your
findings and none of the earlier conversation, so state what you saw apart from what you suppose.
${formatJsonInstruction('{"findings": [<text>], "scope": <text>, "neutral_failure_note": <text>, "uncertainties": [<text>]}')}`,
  code_reviewer: `Review this change for bugs, security faults and tests that were weakened without need. The current
directory holds the result. Change nothing. What is a matter of taste is NON_BLOCKING.
${formatJsonInstruction('{"verdict": <"PASS" or "CHANGES_REQUIRED">, "summary": <text>, "findings": [{"severity": <"BLOCKER", "CRITICAL", "BUG" or "NON_BLOCKING">, "title": <text>, "evidence": <text>, "affected_task_ids": [<id>]}]}')}`,
};

export const DOCTOR_PROMPT = "Role: doctor.\n\nReply with the one word OK.";

const ROLE_LINE = new RegExp(`^Role: (${Object.keys(INSTRUCTIONS).join("|")})( for \\S+)?\\.\\n\\n`, "m");

/** Returns true if `text` is a prompt that `harbor run` sends. The context brief may precede its role line. */
export const isRunPrompt = (text: string): boolean => text.trim() === DOCTOR_PROMPT || ROLE_LINE.test(text);

const formatList = (items: string[]) => items.map((item) => `- ${item}`).join("\n");

export const listCriteria = ({ criteria }: Task) =>
  criteria.map((text, index) => ({ id: `AC-${index + 1}`, text }));

function buildTaskParts(task: Task): Parts {
  const { constraints, out_of_scope, allowed_paths, questions, answers, acceptance_checks } = task.agreement;
  return {
    Task: `${task.id}: ${task.title}\n\n${task.description}`,
    "Acceptance criteria": formatList(listCriteria(task).map(({ id, text }) => `${id}: ${text}`)),
    Constraints: formatList(constraints),
    "Out of scope": formatList(out_of_scope),
    "The only paths that may change": formatList(allowed_paths),
    "Questions that the user has answered": formatList(
      Object.entries(answers).map(([id, answer]) => `${questions[id]} ${answer}`),
    ),
    "Commands that must pass for this task": formatList([
      ...Object.values(acceptance_checks).flat(),
      ...task.agreement.reproduction_commands,
    ]),
  };
}

/** Omits empty `parts`, and serializes non-string ones as JSON. */
export function buildPrompt(role: AgentRole, task: Task | undefined, parts: Parts): string {
  const sections = Object.entries({ ...(task && buildTaskParts(task)), ...parts }).flatMap(
    ([title, content]) => {
      const text = typeof content === "string" ? content.trim() : JSON.stringify(content, null, 1);
      return text && text !== "[]" ? `## ${title}\n${text}` : [];
    },
  );
  return [`Role: ${role}${task ? ` for ${task.id}` : ""}.`, INSTRUCTIONS[role], ...sections].join("\n\n");
}
