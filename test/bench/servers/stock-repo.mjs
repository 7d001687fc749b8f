// automerge-repo configured as in its documentation: one document of plain objects, file storage and a
// WebSocket server. This script is copied to the peers' install directory, where its imports resolve.
import { readFileSync } from "node:fs";
import { Repo } from "@automerge/automerge-repo";
import { WebSocketClientAdapter, WebSocketServerAdapter } from "@automerge/automerge-repo-network-websocket";
import { NodeFSStorageAdapter } from "@automerge/automerge-repo-storage-nodefs";
import { WebSocketServer } from "ws";

const NOTES_PER_CHANGE = 1000;
const [role, directory, ...rest] = process.argv.slice(2);
const storage = new NodeFSStorageAdapter(directory);

/** Loads the whole document into memory before printing the server URL. */
async function serveDocument(notesFile) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  // A keep-alive interval long enough that a busy client does not time out.
  const repo = new Repo({ storage, network: [new WebSocketServerAdapter(server, 600_000)] });
  const handle = repo.create({ notes: [] });
  const notes = readFileSync(notesFile, "utf8").trim().split("\n").map(JSON.parse);
  while (notes.length > 0) handle.change((doc) => doc.notes.push(...notes.splice(0, NOTES_PER_CHANGE)));
  await repo.flush();
  console.log(JSON.stringify({ url: `ws://127.0.0.1:${server.address().port}`, document: handle.url }));
}

async function fetchDocument(url, document, text) {
  const repo = new Repo({ storage, network: [new WebSocketClientAdapter(url)] });
  const handle = await repo.find(document);
  const hasNote = () => handle.doc().notes?.some(({ note }) => note.includes(text));
  while (!hasNote()) await new Promise((resolve) => handle.once("change", resolve));
  // Flushes to disk, as Harbor does before it replies.
  await repo.flush();
  process.exit();
}

await { serve: serveDocument, join: fetchDocument }[role](...rest);
