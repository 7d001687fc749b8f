import { expect, test } from "vitest";
import { createSandbox, MAIN_CLIENTS } from "./support/sandbox.ts";

test("after setup alone, each client saves a note and the next one has it in its first request", async () => {
  const { execHarbor, runTurn } = await createSandbox();
  await execHarbor("setup", ...MAIN_CLIENTS);
  let previousNote;
  for (const client of [...MAIN_CLIENTS, MAIN_CLIENTS[0]]) {
    const note = `${client} continued after: ${previousNote?.length ?? 0} characters`;
    const { answer, requests } = await runTurn(client, [
      { tool: "harbor_remember", input: { topic: "handover", note } },
      { text: "Saved." },
    ]);
    expect(answer).toBe("Saved.");
    if (previousNote) expect(requests[0].text, client).toContain(previousNote);
    expect((await execHarbor("recall"))[0]).toMatchObject({ note, author: client });
    previousNote = note;
  }
});
