/** The connectors under a home's `installed/`. Their resources are recorded, so listing runs no connector. */
import { hash } from "node:crypto";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import * as z from "zod";
import {
  connectorDescription,
  connectorName,
  type Installation,
  installation,
  type Resource,
} from "../../../schemas/connector.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { ignoreMissingFile, listDirectory } from "../../platform/filesystem/index.ts";
import { parseJson } from "../../platform/json/index.ts";

export interface InstalledConnector extends Installation {
  name: string;
  resources: Resource[];
}

export const getInstallDirectory = (home: string): string => path.join(home, "installed");
export const computeSha256 = (bytes: Buffer): string => hash("sha256", bytes, "hex");
export const resolveBundledFile = (program: string): string =>
  createRequire(import.meta.url).resolve(program);

/** Returns a resource's name without the connector prefix. */
export const getResourceName = ({ name }: Resource): string => name.slice(name.indexOf(".") + 1);

/** Returns a tool name of only the characters that every model provider accepts. */
export const formatToolName = (connector: string, resourceName: string): string =>
  `${connector}_${resourceName.replace(/[^\w-]/g, "_")}`;

export const getResourceToolName = (connector: string, resource: Resource): string =>
  formatToolName(connector, getResourceName(resource));

let catalog: Map<string, Resource[]> | undefined;

export function getBuiltInCatalog(): Map<string, Resource[]> {
  const readCatalog = () => JSON.parse(fs.readFileSync(resolveBundledFile("#builtin-catalog"), "utf8"));
  catalog ??= new Map(Object.entries(z.record(z.string(), connectorDescription).parse(readCatalog())));
  return catalog;
}

export function findInstalledConnector(name: string, home: string): InstalledConnector | undefined {
  const file = path.join(getInstallDirectory(home), `${name}.json`);
  const text = connectorName.safeParse(name).success
    ? ignoreMissingFile(() => fs.readFileSync(file, "utf8"))
    : undefined;
  if (text === undefined) return undefined;
  const record = installation.safeParse(parseJson(text)).data;
  const resources = record && (record.program?.resources ?? getBuiltInCatalog().get(name));
  if (resources) return { ...record, name, resources };
  throw new HarborError(
    "damaged",
    `${file} is damaged`,
    `Run "harbor uninstall ${name}" and install it again.`,
  );
}

/** Skips a connector whose record is corrupt, and passes the error message to `onCorruptRecord`. */
export function listInstalledConnectors(
  home: string,
  onCorruptRecord?: (message: string) => void,
): InstalledConnector[] {
  return listDirectory(getInstallDirectory(home))
    .filter((file) => file.endsWith(".json"))
    .sort()
    .flatMap((file) => {
      try {
        return findInstalledConnector(path.parse(file).name, home) ?? [];
      } catch (error) {
        onCorruptRecord?.(error instanceof Error ? error.message : String(error));
        return [];
      }
    });
}

/** Runs JavaScript without a shebang with Node: the OS would pass it to a shell, or to Windows Script Host. */
export const buildProgramCommand = (file: string, bytes: Buffer): string[] =>
  /\.[cm]?js$/i.test(file) && bytes.toString("latin1", 0, 2) !== "#!" ? [process.execPath, file] : [file];

/** Returns the connector's command line. Throws `refused` if its program does not match the pinned checksum. */
export function resolveConnectorCommand({ name, program }: InstalledConnector, home: string): string[] {
  if (!program) return [process.execPath, resolveBundledFile("#builtin"), name];
  const file = path.join(getInstallDirectory(home), program.file);
  const bytes = ignoreMissingFile(() => fs.readFileSync(file));
  if (bytes && computeSha256(bytes) === program.sha256) return buildProgramCommand(file, bytes);
  throw new HarborError(
    "refused",
    `The program of ${name} does not match its pinned checksum, so it was not run`,
    "Install it again.",
  );
}
