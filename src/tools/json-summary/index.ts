export { buildTemplate, fillTemplate, getPathValue, pickFields } from "./fields.ts";
export { extractListing, joinPages, type Listing } from "./listing.ts";
export { suggestFields } from "./suggest.ts";
export { truncateJson } from "./truncate.ts";
