export { getContextBrief } from "./context.ts";
export { frameBrief, frameSkills, toEscapedJson } from "./frame.ts";
export { getSourceContext, type SourceContext } from "./source-notes.ts";
export type { BriefMeta, BriefNote } from "./types.ts";
