import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import type { Skill } from "../../../projections/skills/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { createEventDraft, defineOperation, type EventDraft } from "../../core/operation/index.ts";
import { createRedactor } from "../../core/secrets.ts";
import { isActiveSkill, SkillCatalog } from "./catalog.ts";
import { scopeField } from "./fields.ts";
import { createSkillVersionId, hashSkill } from "./version.ts";

/** A commit is atomic, and must fit in one relay frame. */
const MAX_COMMIT_BYTES = 4 << 20;

/** Lists the entries of `contents` (keyed by digest) that are not already stored for `existing`. */
function listUnstoredFiles(
  contents: Map<string, Buffer>,
  existing: Skill | undefined,
  { skills }: SkillCatalog,
): [string, Buffer][] {
  const existingDigests = new Set(existing && skills.getContent(existing)?.files.map(({ sha256 }) => sha256));
  // A concurrent purge of another skill can erase its copy of a file, so only this skill's copy is reused.
  return [...contents].filter(
    ([sha256]) => !existingDigests.has(sha256) || skills.listAttachmentEventIds(sha256).length === 0,
  );
}

/** `duplicateFile` is another file in this import that defines the same skill, if any. */
function createConflictError(
  file: string,
  name: string,
  scope: string,
  duplicateFile: string | undefined,
): HarborError {
  return new HarborError(
    "conflict",
    `${file}: ${duplicateFile ?? `this ${scope}`} already has a skill ${name}`,
    `${duplicateFile ? "" : "To replace it, add overwrite. "}Nothing was imported.`,
  );
}

function getImportResult(existing: Skill | undefined, isUnchanged: boolean): string {
  if (isUnchanged) return "unchanged";
  return existing ? "overwrote" : "imported";
}

export const importSkills = defineOperation({
  description:
    "Import a skill's file or directory, or a directory of skills. All are validated before any is stored.",
  input: z.strictObject({
    path: z.string().min(1).describe("A .skill.md, a SKILL.md or its directory, or a directory of those"),
    scope: scopeField.describe("The visibility; by default the file's scope, else this project"),
    overwrite: z.boolean().optional().describe("Replace a skill of the same name"),
  }),
  library: "skillImport",
  cli: {
    path: "skill import",
    section: "Agents",
    verbDescription: "Import, find and approve the procedures that agents share.",
    arguments: "<path>",
    example: "harbor skill import ./skills --scope user",
  },
  async run(input, context) {
    const catalog = await SkillCatalog.open("skill import", context);
    const { readBundle, findSkillFiles } = await import("./bundle.ts");
    const target = path.resolve(context.caller.workingDirectory, input.path);
    const files = fs.existsSync(target) ? findSkillFiles(target) : [];
    if (files.length === 0) throw new HarborError("not_found", `path: no skill found at ${target}`);
    const redactor = await createRedactor(context);
    const commits: EventDraft[][] = [];
    const [slots, attached] = [new Map<string, string>(), new Set<string>()];
    let remainingBytes = 0;
    const data = [];
    for (const file of files) {
      const { content: skill, scope, bytes } = await readBundle(file, redactor);
      const { name } = skill;
      const destination = catalog.resolveDestination(name, input.scope ?? scope);
      const existing = catalog.listSkillsInScope(name, destination.scope).find(isActiveSkill);
      const duplicateFile = slots.get(destination.slot);
      if (duplicateFile || (existing && !input.overwrite))
        throw createConflictError(file, name, destination.scope, duplicateFile);
      slots.set(destination.slot, file);
      const missingCapabilities = catalog.listMissingCapabilities(skill);
      if (missingCapabilities.length > 0 && context.warnings.size < 10)
        context.warnings.add(
          `${name} is hidden from agents until config.yaml or their role allows ${missingCapabilities.join(", ")}.`,
        );
      const hash = hashSkill(skill);
      const isUnchanged = existing?.hash === hash && existing.origin === "pack";
      const newFiles = listUnstoredFiles(bytes, existing, catalog).filter(
        ([sha256]) => !attached.has(sha256),
      );
      for (const [sha256] of newFiles) attached.add(sha256);
      remainingBytes -=
        2 * (skill.files[0]?.bytes ?? 0) +
        newFiles.reduce((sum, [, fileBytes]) => sum + fileBytes.length, 0) +
        1000;
      if (remainingBytes < 0) {
        commits.push([]);
        remainingBytes = MAX_COMMIT_BYTES;
      }
      const drafts = newFiles.map(([sha256, fileBytes]) =>
        createEventDraft("skill.attached", { sha256, bytes: fileBytes as Uint8Array<ArrayBuffer> }),
      );
      const after = catalog.skills.stateMachine.getLastStamp(destination.slot);
      if (!isUnchanged)
        drafts.push(
          createEventDraft(
            "skill.imported",
            { ...destination, id: createSkillVersionId(), hash, skill },
            { after },
          ),
        );
      commits.at(-1)?.push(...drafts);
      data.push({
        name,
        title: skill.title,
        scope: destination.scope,
        steps: skill.steps.length,
        attachments: skill.files.length - 1,
        content_hash: hash,
        result: getImportResult(existing, isUnchanged),
      });
    }
    for (const writes of commits) await context.commit(writes);
    return { data, meta: redactor.getMeta() };
  },
});
