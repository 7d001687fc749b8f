import * as z from "zod";
import { defineEventType, type PurgeRule } from "./event.ts";

/** From narrowest to widest. The narrower scope wins when two skills have the same name. */
export const SCOPES = ["session", "project", "user", "tenant", "global"] as const;
export type Scope = (typeof SCOPES)[number];

const texts = z.array(z.string());
const text = z.string().optional();

/** A relative path that cannot escape its directory on any platform. */
export const bundlePath = z
  .string()
  .refine((path) => path.split("/").every((segment) => !/^\.{0,2}$|[\\:\0]/.test(segment)));

/** A skill in the format with sections has `steps`, and one in the Agent Skills format has `body`. */
export const skillContent = z.object({
  name: z.string(),
  trigger: z.string(),
  title: text,
  description: text,
  task_type: text,
  body: text,
  tags: texts.default([]),
  steps: texts.default([]),
  preconditions: texts.default([]),
  failure_modes: texts.default([]),
  required_tools: texts.default([]),
  required_ns: texts.default([]),
  required_tags: texts.default([]),
  /** The files of an imported skill. The first is the one that it was parsed from. */
  files: z
    .array(
      z.object({ path: bundlePath, sha256: z.string(), bytes: z.int(), executable: z.boolean().optional() }),
    )
    .default([]),
});

export type SkillContent = z.infer<typeof skillContent>;

/** A slot is a name within one scope's owner, and holds that skill's versions. */
const slotReference = z.object({ slot: z.string() });
const version = slotReference.extend({
  id: z.string(),
  scope: z.enum(SCOPES),
  owner: z.string(),
  /** Set if `scope` is "project". Sync exclusion needs the name, and `owner` is a digest. */
  project: text,
  hash: z.string(),
  skill: skillContent,
});

const dataWithFiles = z.object({ skill: z.object({ files: z.array(z.object({ sha256: z.string() })) }) });

/** A slot can be reused, so a purge names version ids: all in the slot, and identical versions in other slots. */
const versionPurge: PurgeRule = {
  kind: "skill",
  idField: "id",
  groupFields: ["slot", "hash"],
  listReferences: (data) => dataWithFiles.safeParse(data).data?.skill.files.map(({ sha256 }) => sha256) ?? [],
};

const defineSlotEvent = <Data extends { slot: string }>(data: z.ZodType<Data>, purge = versionPurge) =>
  defineEventType({ stream: "memory", v: 1, data, getEntityIds: ({ slot }) => [slot], purge });

export const slotEvents = {
  "skill.imported": defineSlotEvent(version),
  /** `proposer` is the owner key of the only session that sees the proposal until it is approved. */
  "skill.proposed": defineSlotEvent(version.extend({ proposer: z.string() })),
  "skill.approved": defineSlotEvent(slotReference.extend({ id: z.string() })),
  /** `id` is a version or proposal, so that a removal cannot affect one that its device had not received. */
  "skill.removed": defineSlotEvent(slotReference.extend({ id: z.string() })),
  "skill.pinned": defineSlotEvent(slotReference.extend({ pinned: z.boolean() }), {
    kind: "skill",
    groupFields: ["slot"],
  }),
};

export type SlotEvents = typeof slotEvents;

export const skillEvents = {
  ...slotEvents,
  "skill.attached": defineEventType({
    stream: "memory",
    v: 1,
    data: z.object({ sha256: z.string(), bytes: z.instanceof(Uint8Array) }),
    getEntityIds: () => [],
    purge: { kind: "skill file", groupFields: ["sha256"] },
  }),
  "skill.used": defineEventType({
    stream: "activity",
    v: 1,
    data: z.object({ slots: texts }),
    getEntityIds: ({ slots }) => slots,
  }),
};
