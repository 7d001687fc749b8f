import * as z from "zod";
import { notesView } from "../../../projections/notes/index.ts";
import { noteId } from "../../../schemas/fields.ts";
import { defineOperation, RECALL_PERMISSION } from "../../core/operation/index.ts";
import { requireCurrentNote } from "./lookup.ts";

/** The first step of `harbor edit`. Unlike `recall`, it never truncates the text. */
export const readEditableNote = defineOperation({
  description: "Open a note in $EDITOR, and save the result as its correction.",
  input: z.strictObject({ id: noteId.describe("The note") }),
  permission: RECALL_PERMISSION,
  async run(input, context) {
    const { id, topic, note, project } = requireCurrentNote(await context.read(notesView), input.id, "id");
    return { data: [{ id, topic, note, project }] };
  },
});
