/** JSON parsing and serialization that preserve numbers a double cannot represent, such as ids above 2^53. */

export type Json = null | boolean | number | ExactNumber | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };

/** A number that a double cannot represent. Plain `JSON.stringify` serializes its digits as a string. */
export class ExactNumber {
  readonly digits: string;

  constructor(digits: string) {
    this.digits = digits;
  }

  toString(): string {
    return this.digits;
  }

  toJSON(): string {
    return this.digits;
  }
}

/** Most text has no such number, and parsing without a reviver is several times faster. */
const LONG_NUMBER = /[:,[]\s*-?\d(?:[\d.]{15}|[\d.]{0,15}[eE][+-]?\d{3})/;
/** Far deeper than real data, and shallow enough that a recursive traversal cannot overflow the stack. */
const MAX_DEPTH = 500;

function isWithinDepth(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return depth > 0 && Object.values(value).every((child) => isWithinDepth(child, depth - 1));
}

function getSignificantDigits(literal: string): string | undefined {
  const mantissa = literal.replace(/e.*/i, "").replace(".", "");
  return /[1-9](?:\d*[1-9])?/.exec(mantissa)?.[0];
}

function reviveNumber(_key: string, value: unknown, context?: { source?: string }): unknown {
  if (typeof value !== "number" || context?.source === undefined) return value;
  const isExact =
    Math.abs(value) <= Number.MAX_SAFE_INTEGER &&
    getSignificantDigits(context.source) === getSignificantDigits(String(value));
  return isExact ? value : new ExactNumber(context.source);
}

/** Returns undefined unless `text` is a JSON object or array nested at most `MAX_DEPTH` levels deep. */
export function parseJson(text: string): Json | undefined {
  if (!/^\s*[[{]/.test(text)) return undefined;
  try {
    const value = LONG_NUMBER.test(text) ? JSON.parse(text, reviveNumber) : JSON.parse(text);
    return isWithinDepth(value, MAX_DEPTH) ? value : undefined;
  } catch {
    return undefined;
  }
}

export function stringify(value: unknown): string {
  return JSON.stringify(value, function (this: Record<string, unknown>, key, converted) {
    const isExactNumber = typeof converted === "string" && this[key] instanceof ExactNumber;
    return isExactNumber ? JSON.rawJSON(converted) : converted;
  });
}
