import type { Row } from "../../api.ts";
import type { Tone } from "../../components/layout.tsx";

/** Keyed by event type, with the type's prefix as the fallback key. */
const TONES: Record<string, Tone> = {
  note: "accent",
  "note.superseded": "violet",
  "note.pinned": "amber",
  "note.forgotten": "red",
  "note.purged": "red",
  "entity.purged": "red",
  feature: "blue",
  "feature.blocked": "amber",
  "feature.verified": "violet",
  "feature.shipped": "green",
  "feature.cancelled": "grey",
  schema: "pink",
};

/** Derives the title from `type` ("Note remembered" for `note.remembered`), so new types need no entry. */
export function describeEvent({ type }: Row<"log">): { title: string; tone: Tone } {
  const words = type.replace(/[._]/g, " ");
  const tone = [type, type.replace(/\..*/, "")].find((key) => Object.hasOwn(TONES, key));
  return { title: words.charAt(0).toUpperCase() + words.slice(1), tone: TONES[tone ?? ""] ?? "grey" };
}
