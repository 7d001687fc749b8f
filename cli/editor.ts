import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { HarborError } from "../schemas/envelope.ts";
import { readNoteStream } from "./note-input.ts";

/** The variable holds a command line, so a shell parses it. The path is passed in the environment, as data. */
async function runEditor(file: string): Promise<void> {
  const isWindows = process.platform === "win32";
  const editor = process.env.EDITOR || process.env.VISUAL || (isWindows ? "notepad" : "vi");
  const command = `${editor} "${isWindows ? "%HARBOR_EDIT_FILE%" : "$HARBOR_EDIT_FILE"}"`;
  const child = spawn(command, {
    shell: true,
    stdio: "inherit",
    env: { ...process.env, HARBOR_EDIT_FILE: file },
  });
  const [code, signal] = await once(child, "exit");
  if (code !== 0)
    throw new HarborError(
      "refused",
      `the editor ${editor} ended with ${signal ?? `exit code ${code}`}; nothing was saved`,
      "Check $EDITOR.",
    );
}

/**
 * Lets the user edit `text`, and passes the result to `save`. If that returns false or throws,
 * the edited file is kept and its path is printed, so that the user's text is not lost.
 */
export async function editText(text: string, save: (edited: string) => Promise<boolean>): Promise<void> {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), "harbor-edit-"));
  const file = path.join(directory, "note.md");
  let hasUnsavedText = false;
  try {
    fs.writeFileSync(file, `${text}\n`);
    await runEditor(file);
    hasUnsavedText = true;
    hasUnsavedText = !(await save(await readNoteStream(fs.createReadStream(file))));
  } finally {
    if (hasUnsavedText) process.stderr.write(`The edited text is in ${file}\n`);
    else fs.rmSync(directory, { recursive: true, force: true });
  }
}
