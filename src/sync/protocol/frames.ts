import { Packr } from "msgpackr";
import type * as z from "zod";

const codec = new Packr({ useRecords: false, skipValues: [undefined], structuredClone: false });

/** Returns a copy, because the encoder reuses its buffer while a socket may still be sending from it. */
export const encodeFrame = (value: object): Uint8Array => Buffer.from(codec.pack(value));

/** Returns undefined unless `data` is MessagePack that matches `schema`. */
export function decodeFrame<T>(schema: z.ZodType<T>, data: unknown): T | undefined {
  try {
    return data instanceof Uint8Array ? schema.safeParse(codec.unpack(data)).data : undefined;
  } catch {
    return undefined;
  }
}
