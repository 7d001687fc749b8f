import { type ErrorCode, HarborError } from "../../../schemas/envelope.ts";
import type { RejectionReason } from "../../../schemas/relay.ts";

const REJOIN_HINT = 'Run "harbor cloud invite" on a device of the account, and "harbor cloud join" here.';

const ERRORS_BY_REASON: Record<RejectionReason, [ErrorCode, message: string, hint?: string]> = {
  bad_token: [
    "unauthorized",
    "token: the relay does not accept this signup token",
    "The relay prints the token at startup.",
  ],
  account_exists: ["conflict", "The account already exists, and this device is not a member", REJOIN_HINT],
  unknown_account: [
    "unauthorized",
    "Account not found on the remote: it was removed, or the storage was lost or is not mounted",
    'To restore it, run "harbor cloud enable" on one device (with the signup token for a relay) and invite the others.',
  ],
  unknown_device: ["unauthorized", "The relay does not know this device", REJOIN_HINT],
  revoked: [
    "unauthorized",
    "This device was revoked",
    `Its local notes are preserved. To rejoin: ${REJOIN_HINT}`,
  ],
  unknown_drop: ["not_found", "The CODE is unknown: it is incorrect, or was withdrawn", "Request a new one."],
  expired_drop: ["not_found", "The CODE has expired", "Request a new one."],
  used_drop: ["conflict", "The CODE has already been used", "It is single-use. Request a new one."],
  quota: [
    "quota",
    "The account's quota on the relay is full",
    "No local data is lost. Purge notes, revoke shares, or increase the relay's quota.",
  ],
  too_many: [
    "quota",
    "The account has reached the relay's limit on devices, or on active invites and shares",
    "Revoke unused devices or shares.",
  ],
  retired: ["conflict", "A purge has retired this segment", "Sync again."],
  unknown_call: ["unsupported_format", "The relay is too old for this request", "Upgrade the relay."],
  failed: [
    "io_error",
    "The relay failed to process the request",
    "Try again. The relay's log has the cause.",
  ],
};

/** An error for the remote's rejection `reason`, with a user-facing message and hint. */
export class RemoteError extends HarborError {
  readonly reason: RejectionReason;

  constructor(reason: RejectionReason, codeLabel = "code") {
    const [code, message, hint] = ERRORS_BY_REASON[reason];
    super(code, message.replace("CODE", codeLabel), hint);
    this.reason = reason;
  }
}
