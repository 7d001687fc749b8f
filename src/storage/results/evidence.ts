/**
 * Content-addressed storage under `evidence/` for the texts that runs and evaluations cite. It does
 * not expire, is not synced, and is outside the log, so it can be deleted.
 */
import { hash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import {
  createDirectory,
  ignoreMissingFile,
  listDirectory,
  removePath,
  writeFileAtomically,
} from "../../platform/filesystem/index.ts";
import { Redactor } from "../../platform/redaction/index.ts";

const DIGEST_PATTERN = /^[0-9a-f]{64}$/;
/** A quotation is detected by a prefix of this many characters. */
const QUOTE_PREFIX_LENGTH = 60;

const computeDigest = (bytes: Uint8Array) => hash("sha256", bytes, "hex");

export class EvidenceStore {
  readonly #directory: string;
  readonly redactor: Redactor;

  constructor(home: string, redactor = new Redactor()) {
    this.redactor = redactor;
    this.#directory = path.join(home, "evidence");
  }

  /** Stores `content` durably and returns its digest. A string is redacted; bytes are stored unchanged. */
  put(content: string | Uint8Array): string {
    const bytes = typeof content === "string" ? Buffer.from(this.redactor.redactText(content)) : content;
    const digest = computeDigest(bytes);
    if (this.get(digest)) return digest;
    createDirectory(this.#directory);
    writeFileAtomically(this.#directory, digest, bytes);
    return digest;
  }

  /** Returns undefined if the file was deleted or modified. */
  get(digest: string): Buffer | undefined {
    const bytes = DIGEST_PATTERN.test(digest)
      ? ignoreMissingFile(() => fs.readFileSync(path.join(this.#directory, digest)))
      : undefined;
    return bytes && computeDigest(bytes) === digest ? bytes : undefined;
  }

  get isEmpty(): boolean {
    return listDirectory(this.#directory).length === 0;
  }

  /** Deletes the evidence that `purgedTexts` reference, directly or transitively, unless `retainedTexts` do too. */
  eraseReferenced(purgedTexts: string[], retainedTexts: string[]): void {
    const visitedDigests = new Set<string>();
    for (const text of retainedTexts) this.#visitReferences(text, visitedDigests);
    for (const text of purgedTexts)
      this.#visitReferences(text, visitedDigests, (digest) => removePath(path.join(this.#directory, digest)));
  }

  /** Visits in post-order, so that a repeat of an interrupted deletion still reaches every file. */
  #visitReferences(text: string, visitedDigests: Set<string>, onVisit?: (digest: string) => void): void {
    for (const [digest] of text.matchAll(/\b[0-9a-f]{64}\b/g)) {
      if (visitedDigests.has(digest)) continue;
      visitedDigests.add(digest);
      const bytes = this.get(digest);
      if (bytes) this.#visitReferences(bytes.toString(), visitedDigests, onVisit);
      onVisit?.(digest);
    }
  }

  /** Deletes the evidence that quotes one of `texts`, verbatim or JSON-escaped. */
  eraseQuotations(texts: string[]): void {
    const prefixes = texts
      .map((text) => text.trim().slice(0, QUOTE_PREFIX_LENGTH))
      .flatMap((prefix) => [prefix, JSON.stringify(prefix).slice(1, -1)]);
    for (const name of prefixes.length > 0 ? listDirectory(this.#directory) : []) {
      const bytes = ignoreMissingFile(() => fs.readFileSync(path.join(this.#directory, name)));
      if (prefixes.some((prefix) => bytes?.includes(prefix))) removePath(path.join(this.#directory, name));
    }
  }
}
