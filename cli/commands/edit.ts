import type { Envelope } from "../../schemas/envelope.ts";
import { readEditableNote, rememberNote } from "../../src/memory/notes/index.ts";
import { defineCommand } from "../command.ts";
import { editText } from "../editor.ts";
import { formatRedactionNotice } from "../output.ts";

type Result = Envelope<{ id: string; supersedes?: string[] }, { redacted?: Record<string, number> }>;

/** Editors change line endings and the final newline automatically. */
const normalizeLines = (text: string): string => text.replaceAll("\r\n", "\n").trimEnd();

export const commands = {
  edit: defineCommand({
    operation: readEditableNote,
    arguments: "<id>",
    example: "harbor edit mem_4k2x9q7w1m3b5d",
    async run(input, { call }): Promise<Result> {
      const { data, errors } = await call(readEditableNote, input);
      const [original] = data;
      if (!original) return { data: [], meta: {}, errors };
      const { id, topic, project } = original;
      let result: Result = { data: [{ id }], meta: {}, errors: [] };
      await editText(original.note, async (edited) => {
        const note = normalizeLines(edited);
        if (note === normalizeLines(original.note)) return true;
        result = await call(rememberNote, {
          topic,
          note,
          supersedes: [id],
          keep_branch: true,
          project: project ?? "none",
        });
        return result.errors.length === 0 || note === "";
      });
      return result;
    },
    text: ({ data: [saved], meta }: Result) =>
      [
        saved?.supersedes
          ? `Saved ${saved.id}, superseding ${saved.supersedes.join(", ")}.`
          : `${saved?.id} is unchanged.`,
        ...formatRedactionNotice(meta.redacted),
      ].join("\n"),
  }),
};
