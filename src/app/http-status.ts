import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { ErrorCode } from "../../schemas/envelope.ts";

const HTTP_STATUSES: Partial<Record<ErrorCode, ContentfulStatusCode>> = {
  invalid_input: 400,
  unauthorized: 401,
  forbidden: 403,
  refused: 403,
  not_found: 404,
  conflict: 409,
  too_large: 413,
  auth_required: 424,
  rate_limited: 429,
  upstream_error: 502,
  unreachable: 502,
  timeout: 504,
  disk_full: 507,
};

export const getHttpStatus = (code: ErrorCode): ContentfulStatusCode => HTTP_STATUSES[code] ?? 500;
