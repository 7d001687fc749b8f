/** Serializes a directory as JSON, so that Git preserves its exact bytes and its empty subdirectories. */
import fs from "node:fs";
import path from "node:path";

/** Maps each path under `root` to the file's content in base64, or to null for a directory. */
export function serializeDirectory(root) {
  const names = fs.readdirSync(root, { recursive: true }).sort();
  return Object.fromEntries(
    names.map((name) => {
      const file = path.join(root, name);
      return [
        name.replaceAll(path.sep, "/"),
        fs.statSync(file).isFile() ? fs.readFileSync(file, "base64") : null,
      ];
    }),
  );
}

export function extractDirectory(files, root) {
  for (const [name, content] of Object.entries(files)) {
    if (content === null) fs.mkdirSync(path.join(root, name), { recursive: true, mode: 0o700 });
    else fs.writeFileSync(path.join(root, name), content, { encoding: "base64", mode: 0o600 });
  }
  return root;
}
