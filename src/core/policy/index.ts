export { extendExclusions } from "./aliases.ts";
export { assertWritable } from "./event-project.ts";
export { getPolicyPath, Policies } from "./load.ts";
export { isNameAllowed, normalizeFieldPath } from "./patterns.ts";
export { filterProjectionByRole } from "./projection-filter.ts";
export { OWNER, Role, WITHHELD } from "./role.ts";
