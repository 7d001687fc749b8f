import { customAlphabet } from "nanoid";

/** Lowercase only, because ids are used as file names and some file systems are case-insensitive. */
export const createRandomId: (length?: number) => string = customAlphabet(
  "0123456789abcdefghijklmnopqrstuvwxyz",
  16,
);
