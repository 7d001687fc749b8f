/** Prints the manifest, for the build. With it, a command or a server loads only the modules that it needs. */
import { FEATURE_NAMES, loadOperations, type Manifest } from "../src/app/registry.ts";
import { listCliExposures, PRESENTERS } from "./catalog.ts";

const manifest: Manifest = { verbs: {}, toolGroups: {} };

function getVerbEntry(path: string): Manifest["verbs"][string] {
  const [verb = ""] = path.split(" ");
  manifest.verbs[verb] ??= { features: [], presenters: [], isBulk: false };
  return manifest.verbs[verb];
}

function addUnique<Item>(list: Item[], item: Item): Item[] {
  return list.includes(item) ? list : [...list, item];
}

for (const feature of FEATURE_NAMES) {
  for (const operation of await loadOperations([feature])) {
    const group = operation.mcp?.group;
    if (group) manifest.toolGroups[group] = addUnique(manifest.toolGroups[group] ?? [], feature);
    for (const { path, isBulk = false } of listCliExposures(operation)) {
      const entry = getVerbEntry(path);
      entry.features = addUnique(entry.features, feature);
      entry.isBulk ||= isBulk;
    }
  }
}
for (const [name, { load }] of Object.entries(PRESENTERS)) {
  for (const path of Object.keys((await load()).commands)) {
    const entry = getVerbEntry(path);
    entry.presenters = addUnique(entry.presenters, name);
  }
}
process.stdout.write(JSON.stringify(manifest));
