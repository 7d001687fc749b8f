/** The versions of one skill name in one scope: the current version, and the proposals that await approval. */
import { stampToMillis } from "../../schemas/event.ts";
import type { Scope, SkillContent, SlotEvents } from "../../schemas/skills.ts";
import type { Entry } from "../state-machine.ts";

/** The fields of a version that listing and search need. The others are read from its event. */
export interface Card
  extends Pick<
    SkillContent,
    "name" | "title" | "trigger" | "task_type" | "tags" | "required_tools" | "required_ns" | "required_tags"
  > {
  id: string;
  hash: string;
  origin: "pack" | "generated";
  /** Set until it is approved. */
  proposer?: string | undefined;
  updated_at: number;
  /** A prefix of the skill's text. */
  opening: string;
}

export interface Slot {
  slot: string;
  scope: Scope;
  owner: string;
  pinned: boolean;
  current?: Card | undefined;
  proposals: Card[];
}

const MAX_OPENING_LENGTH = 2000;

export function applySlotEvent(previous: Slot | undefined, entry: Entry<SlotEvents>): Slot | string {
  const updated_at = stampToMillis(entry.stamp);
  const isPack = previous?.current?.origin === "pack";
  if (entry.type === "skill.imported" || entry.type === "skill.proposed") {
    const { slot, scope, owner, id, hash, skill } = entry.data;
    const { description, body, steps, preconditions, failure_modes, files, ...metadata } = skill;
    const card = {
      ...metadata,
      id,
      hash,
      updated_at,
      opening: [description, body, ...steps].join("\n").slice(0, MAX_OPENING_LENGTH).toWellFormed(),
    };
    const state = previous ?? { slot, scope, owner, pinned: false, proposals: [] };
    if (entry.type === "skill.imported")
      return { ...state, current: { ...card, origin: "pack" }, proposals: [] };
    if (isPack) return `${skill.name} was imported, and a generated skill never replaces that`;
    const { proposer } = entry.data;
    return {
      ...state,
      proposals: [
        ...state.proposals.filter((candidate) => candidate.proposer !== proposer),
        { ...card, origin: "generated", proposer },
      ],
    };
  }
  if (!previous) return "there is no such skill";
  if (entry.type === "skill.pinned") return { ...previous, pinned: entry.data.pinned };
  const proposal = previous.proposals.find(({ id }) => id === entry.data.id);
  const proposals = previous.proposals.filter((candidate) => candidate !== proposal);
  if (entry.type === "skill.removed") {
    if (proposal) return { ...previous, proposals };
    return entry.data.id !== previous.current?.id
      ? "that version was replaced or removed since"
      : { ...previous, current: undefined, pinned: false };
  }
  if (!proposal)
    return isPack
      ? "the skill was imported since, and a generated one never replaces that"
      : "that proposal is no longer open";
  return { ...previous, current: { ...proposal, proposer: undefined, updated_at }, proposals };
}
