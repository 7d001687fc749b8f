import { hash } from "node:crypto";
import { skillsView } from "../../../projections/skills/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { parseEventData } from "../../../schemas/event.ts";
import { type SkillContent, skillEvents } from "../../../schemas/skills.ts";
import type { Context } from "../../core/operation/index.ts";

/** Reads the contents of `files` from the log, in the same order. */
export async function readSkillFiles(
  files: SkillContent["files"],
  { log, views }: Context,
): Promise<Buffer[]> {
  const { reader, checkpoint } = await views.open(skillsView);
  const eventIds = new Set(files.flatMap(({ sha256 }) => reader.listAttachmentEventIds(sha256)));
  const contentsByDigest = new Map<string, Buffer>();
  const readSegment = await log.loadSegmentReader();
  for (const id of new Set([...eventIds].flatMap((event) => checkpoint.listSegmentIds(event)))) {
    const segment = log.catalog.getSegment(id);
    for (const event of segment
      ? readSegment(segment, { skip: (other) => !eventIds.has(other) }).events
      : []) {
      const bytes = parseEventData(skillEvents["skill.attached"], event)?.bytes;
      if (bytes) contentsByDigest.set(hash("sha256", bytes, "hex"), Buffer.from(bytes));
    }
  }
  return files.map(({ path, sha256 }) => {
    const bytes = contentsByDigest.get(sha256);
    if (bytes) return bytes;
    throw new HarborError(
      "damaged",
      `Skill file ${path} not found in the log`,
      'It may not have synced yet. Otherwise run "harbor doctor".',
    );
  });
}
