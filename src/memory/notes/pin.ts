import * as z from "zod";
import { notesView } from "../../../projections/notes/index.ts";
import { noteIds } from "../../../schemas/fields.ts";
import { createEventDraft, defineOperation, REMEMBER_PERMISSION } from "../../core/operation/index.ts";
import { listAffected } from "./forget.ts";
import { requireCurrentNote, requireNote } from "./lookup.ts";

const definePinOperation = (pinned: boolean, description: string) =>
  defineOperation({
    description,
    input: z.strictObject({ ids: noteIds.min(1).describe("Note ids") }),
    permission: REMEMBER_PERMISSION,
    async run(input, context) {
      const notes = await context.read(notesView);
      const requestedIds = [...new Set(input.ids)];
      const ids = requestedIds.map((id) => {
        const note = (pinned ? requireCurrentNote : requireNote)(notes, id, "ids");
        return note.duplicate_of ?? note.id;
      });
      // Written even if the state is unchanged here, so that it overrides an earlier write on another device.
      await context.commit([
        createEventDraft(
          pinned ? "note.pinned" : "note.unpinned",
          { ids },
          { after: notes.getLastStamp(ids) },
        ),
      ]);
      return listAffected(
        requestedIds.map((id) => ({ id })),
        requestedIds.length,
      );
    },
  });

export const pinNotes = defineOperation({
  ...definePinOperation(true, "Keep notes in every context brief of their project."),
  library: "pin",
  cli: { path: "pin", section: "Memory", arguments: "<ids...>", example: "harbor pin mem_4k2x9q7w1m3b5d" },
});
export const unpinNotes = defineOperation({
  ...definePinOperation(false, "Unpin notes, so the brief ranks them like any other."),
  library: "unpin",
  cli: {
    path: "unpin",
    section: "Memory",
    arguments: "<ids...>",
    example: "harbor unpin mem_4k2x9q7w1m3b5d",
  },
});
