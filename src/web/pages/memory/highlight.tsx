const MAX_WORDS = 20;

/** Highlights the words in `text` that have a word of `query` as a prefix. */
export function Highlight({ text, query = "" }: { text: string; query: string | undefined }) {
  const words = query.match(/[\p{L}\p{N}]{3,}/gu)?.slice(0, MAX_WORDS);
  if (!words) return <>{text}</>;
  const parts = text.split(new RegExp(`(?<![a-z])((?:${words.join("|")})[a-z]*)`, "iu"));
  return <>{parts.map((part, index) => (index % 2 ? <mark key={index}>{part}</mark> : part))}</>;
}
