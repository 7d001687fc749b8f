const MAX_ANSWERS = 3;
const MAX_CHARACTERS = 2000;

/** Returns "" unless `message` is the assistant's. Its `content` is a string or an array of typed blocks. */
function getAssistantText(message: unknown): string {
  const { role, content } = Object(message);
  if (role !== "assistant") return "";
  if (!Array.isArray(content)) return typeof content === "string" ? content.trim() : "";
  return content
    .flatMap((block) => (block?.type === "text" ? block.text : []))
    .join("\n")
    .trim();
}

/** Truncates at a word boundary, because redaction would not recognize a partial credential. */
const truncateAnswer = (text: string) =>
  text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS).replace(/[!-~]*$/, "")}…` : text;

/** Joins the last assistant messages, excluding user messages, reasoning and tool output. */
export const joinLastAnswers = (messages: unknown[]): string =>
  messages.map(getAssistantText).filter(Boolean).slice(-MAX_ANSWERS).map(truncateAnswer).join("\n\n");
