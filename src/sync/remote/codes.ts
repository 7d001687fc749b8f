/** Codes that users copy manually. Each contains a location, a secret and a checksum to detect typos. */
import { crc32 } from "node:zlib";
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import type { Location } from "../../../schemas/sync.ts";
import { decodeFrame, encodeFrame } from "../protocol/index.ts";

interface Code {
  location: Location;
  /** The account ID, or the account key in a recovery code. */
  account: string;
  secret: string;
}

const VERSION = 1;

const hex = z.instanceof(Uint8Array).transform((bytes) => Buffer.from(bytes).toString("hex"));
const versioned = z.tuple([z.int()], z.unknown());
const packed = z.tuple([z.literal(VERSION), z.boolean(), z.string(), hex, hex]);

function createCodeCodec(prefix: string, codeLabel: string) {
  return {
    matches: (text: string) => text.trim().startsWith(prefix),

    encode({ location, account, secret }: Code): string {
      const isRelay = "relay" in location;
      const body = encodeFrame([
        VERSION,
        isRelay,
        isRelay ? location.relay : location.dir,
        Buffer.from(account, "hex"),
        Buffer.from(secret, "hex"),
      ]);
      const checksum = Buffer.alloc(4);
      checksum.writeUInt32LE(crc32(body));
      return prefix + Buffer.concat([checksum, body]).toString("base64url");
    },

    /** Ignores whitespace, such as line breaks added by email or a terminal. */
    decode(text: string, field: string): Code {
      const compact = text.replace(/\s+/g, "");
      const bytes = Buffer.from(compact.slice(prefix.length), "base64url");
      const hasValidChecksum =
        compact.startsWith(prefix) && bytes.length > 4 && crc32(bytes.subarray(4)) === bytes.readUInt32LE();
      const body = hasValidChecksum && bytes.subarray(4);
      const fields = decodeFrame(packed, body);
      if ((decodeFrame(versioned, body)?.[0] ?? 0) > VERSION)
        throw new HarborError(
          "unsupported_format",
          `${field}: this ${codeLabel} was created by a later version of Harbor`,
          "Upgrade Harbor.",
        );
      if (!fields)
        throw new HarborError(
          "not_found",
          `${field}: this is not a valid ${codeLabel}`,
          `Copy the complete ${codeLabel} again. It starts with ${prefix}.`,
        );
      const [, isRelay, address, account, secret] = fields;
      return { location: isRelay ? { relay: address } : { dir: address }, account, secret };
    },
  };
}

export const inviteCode = createCodeCodec("hbi_", "invite code");
export const recoveryCode = createCodeCodec("hbr_", "recovery code");
export const shareToken = createCodeCodec("hbs_", "share token");
