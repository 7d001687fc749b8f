import * as z from "zod";
import { notesView } from "../../../projections/notes/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { noteId } from "../../../schemas/fields.ts";
import { createEventDraft, defineOperation, REMEMBER_PERMISSION } from "../../core/operation/index.ts";
import { requireNote } from "../notes/index.ts";

const defineLinkOperation = (linked: boolean, description: string) =>
  defineOperation({
    description,
    input: z.strictObject({
      from: noteId.describe("The source note"),
      to: noteId.describe("The target note"),
    }),
    permission: REMEMBER_PERMISSION,
    async run({ from, to }, context) {
      const notes = await context.read(notesView);
      requireNote(notes, from, "from");
      requireNote(notes, to, "to");
      if (from === to) throw new HarborError("invalid_input", "to: a note cannot refer to itself");
      const changed = notes.graph.isLinked(from, to) !== linked;
      if (!changed && !linked) throw new HarborError("not_found", `${from} does not refer to ${to}`);
      // Written even if the link exists here, so that it overrides an earlier unlink on another device.
      await context.commit([
        createEventDraft(
          linked ? "note.linked" : "note.unlinked",
          { from, to },
          { after: notes.getLastStamp([from, to]) },
        ),
      ]);
      return { data: [{ from, to, changed }] };
    },
  });

export const linkNotes = defineOperation({
  ...defineLinkOperation(true, "Make one note refer to another."),
  library: "link",
  cli: {
    path: "link",
    section: "Graph",
    arguments: "<from> <to>",
    example: "harbor link mem_4k2x9q7w1m3b5d mem_8h1t6c0z2n7f4j",
  },
});
export const unlinkNotes = defineOperation({
  ...defineLinkOperation(false, "Remove a note's reference to another."),
  library: "unlink",
  cli: {
    path: "unlink",
    section: "Graph",
    arguments: "<from> <to>",
    example: "harbor unlink mem_4k2x9q7w1m3b5d mem_8h1t6c0z2n7f4j",
  },
});
