export { filterContent } from "./content.ts";
export { requireLayer } from "./layers.ts";
export { getCurationMetrics } from "./metrics.ts";
export {
  type CuratedMeta,
  type CuratedResult,
  type CurationOptions,
  curateResponse,
  HINT_PREFIX,
  recordPassthrough,
  redactResponseText,
  type ToolResponse,
} from "./pipeline.ts";
export { getUrlRoute } from "./route.ts";
export {
  fieldList,
  getSchemaHistory,
  learnSchema,
  listSchemas,
  rollBackSchema,
  showSchema,
} from "./schemas.ts";
export { listResults, type ResultMeta, type ResultRow, readResult } from "./stored.ts";
