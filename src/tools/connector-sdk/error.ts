export type ConnectorErrorCode =
  "invalid_params" | "auth_required" | "rate_limit_exceeded" | "resource_not_found" | "execution_error";

export class ConnectorError extends Error {
  readonly code: ConnectorErrorCode;

  constructor(code: ConnectorErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}
