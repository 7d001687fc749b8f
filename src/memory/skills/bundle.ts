/** Reads skills and their attachments from disk. */
import { isUtf8 } from "node:buffer";
import { hash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import querystring from "node:querystring";
import { HarborError } from "../../../schemas/envelope.ts";
import { bundlePath } from "../../../schemas/skills.ts";
import { isWithinDirectory } from "../../platform/filesystem/index.ts";
import type { Redactor } from "../../platform/redaction/index.ts";
import { decodeFile, readText } from "../../platform/text/index.ts";
import { createInvalidSkillError, isAgentSkillFile, type ParsedSkill, parseSkill } from "./parse.ts";

export interface Bundle extends ParsedSkill {
  file: string;
  /** File contents, keyed by SHA-256 digest. */
  bytes: Map<string, Buffer>;
}

const MAX_BUNDLE_BYTES = 16 << 20;
const MAX_MAIN_BYTES = 1 << 20;
const MAX_FILES = 1000;
const EXCLUDED_NAMES =
  /^(\.git|\.DS_Store|\.env(\.(?!example$|sample$|template$).+)?|node_modules|__pycache__)$/;

const listEntries = (directory: string) =>
  fs
    .readdirSync(directory)
    .filter((name) => !EXCLUDED_NAMES.test(name))
    .sort()
    .map((name) => path.join(directory, name));
const isDirectory = (target: string) => fs.statSync(target, { throwIfNoEntry: false })?.isDirectory();

/** Returns `target` if it is a file, and otherwise every skill file under it. `seen` prevents symlink cycles. */
export function findSkillFiles(target: string, seen = new Set<string>()): string[] {
  if (!isDirectory(target)) return [target];
  const realPath = fs.realpathSync(target);
  if (seen.has(realPath)) return [];
  seen.add(realPath);
  const entries = listEntries(target);
  const mainFile = entries.find(isAgentSkillFile);
  return mainFile
    ? [mainFile]
    : entries.flatMap((entry) =>
        isDirectory(entry) || /\.skill\.md$/i.test(entry) ? findSkillFiles(entry, seen) : [],
      );
}

function requireInsideSkill(target: string, mainFile: string): void {
  const root = path.dirname(mainFile);
  if (
    !isWithinDirectory(root, target) ||
    (fs.existsSync(target) && !isWithinDirectory(fs.realpathSync(root), fs.realpathSync(target)))
  )
    throw createInvalidSkillError(
      mainFile,
      `the attachment ${path.relative(root, target)} is outside the skill's directory`,
    );
}

function* iterateFiles(directory: string, mainFile: string, ancestors: string[]): Generator<string> {
  const realPath = fs.realpathSync(directory);
  for (const entry of ancestors.includes(realPath) ? [] : listEntries(directory)) {
    requireInsideSkill(entry, mainFile);
    if (isDirectory(entry)) yield* iterateFiles(entry, mainFile, [...ancestors, realPath]);
    else yield entry;
  }
}

/** Credentials in text files are redacted. Binary files are unchanged. */
export async function readBundle(file: string, redactor: Redactor): Promise<Bundle> {
  const root = path.dirname(file);
  const parsed = await parseSkill(
    file,
    redactor.redactText(await readText(fs.createReadStream(file), file, MAX_MAIN_BYTES)),
  );
  const images = parsed.images.map((target) => path.resolve(root, querystring.unescape(target)));
  for (const image of images) requireInsideSkill(image, file);
  const bundle: Bundle = { ...parsed, file, bytes: new Map() };
  const { files } = bundle.content;
  let size = 0;
  const addFile = async (member: string) => {
    const relative = path.relative(root, member).replaceAll(path.sep, "/");
    const stat = fs.statSync(member, { throwIfNoEntry: false });
    if (!stat?.isFile())
      throw createInvalidSkillError(file, `the attachment ${relative} is missing, or not a file`);
    if (!bundlePath.safeParse(relative).success)
      throw createInvalidSkillError(file, `the attachment ${relative} has a colon or backslash in its name`);
    size += stat.size;
    if (size > MAX_BUNDLE_BYTES || files.length === MAX_FILES)
      throw new HarborError(
        "too_large",
        `${file}: with ${relative}, the skill exceeds ${MAX_BUNDLE_BYTES >> 20} MiB or ${MAX_FILES} files`,
        "Nothing was imported.",
      );
    const original = fs.readFileSync(member);
    const isText = member === file || isUtf8(original);
    const text = isText ? await decodeFile(original, member) : "";
    const cleaned = redactor.redactText(text);
    const bytes = cleaned === text ? original : Buffer.from(cleaned);
    const sha256 = hash("sha256", bytes, "hex");
    bundle.bytes.set(sha256, bytes);
    files.push({
      path: relative,
      sha256,
      bytes: bytes.length,
      ...(stat.mode & 0o100 ? { executable: true } : {}),
    });
  };
  await addFile(file);
  for (const member of isAgentSkillFile(file) ? iterateFiles(root, file, []) : new Set(images))
    if (member !== file) await addFile(member);
  return bundle;
}
