export type ErrorCode =
  | "invalid_input"
  | "invalid_file"
  | "too_large"
  | "not_found"
  | "conflict"
  | "refused"
  | "timeout"
  | "unreachable"
  | "unauthorized"
  | "auth_required"
  | "identity_required"
  | "forbidden"
  | "upstream_error"
  | "rate_limited"
  | "quota"
  | "disk_full"
  | "read_only"
  | "damaged"
  | "unsupported_format"
  | "io_error"
  | "internal";

export interface Problem {
  code: ErrorCode;
  message: string;
  hint?: string;
}

export interface CommonMeta {
  /** Non-fatal problems, such as a corrupt log file. */
  warnings?: string[];
}

/** The result type of every operation in every adapter. A call failed if `errors` is not empty. */
export interface Envelope<Row = unknown, Meta = object> {
  data: Row[];
  meta: Partial<Meta> & CommonMeta;
  errors: Problem[];
}

/** An expected error. `message` names the cause and the affected value; `hint` gives the fix. */
export class HarborError extends Error {
  readonly code: ErrorCode;
  readonly hint: string | undefined;
  override readonly name = "HarborError";

  constructor(code: ErrorCode, message: string, hint?: string) {
    super(message);
    this.code = code;
    this.hint = hint;
  }
}
