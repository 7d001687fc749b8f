/** Finds secrets that were stored before the redactor or the vault recognized them. */
import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import path from "node:path";
import type { StoredEvent } from "../../../schemas/event.ts";
import { getContentId } from "../../../schemas/index.ts";
import { skillEvents } from "../../../schemas/skills.ts";
import { CREDENTIALS } from "../../../schemas/vault.ts";
import type { Context } from "../../core/operation/index.ts";
import { createRedactor } from "../../core/secrets.ts";
import { ignoreMissingFile, listDirectory } from "../../platform/filesystem/index.ts";
import { type Redactor, redactToolResult } from "../../platform/redaction/index.ts";
import { ResultStore } from "../../storage/results/index.ts";

export interface StoredSecret {
  /** Names the entity, never the value. */
  message: string;
  fix: string;
}

const ROTATION_HINT = "Replace the secret at its service";

function hasSecret(event: StoredEvent, redactor: Redactor): boolean {
  if (event.type === "skill.attached") {
    const bytes = skillEvents["skill.attached"].data.safeParse(event.data).data?.bytes;
    if (bytes && isUtf8(bytes)) redactor.redactText(Buffer.from(bytes).toString());
  } else {
    redactor.redactStrings([event.data]);
  }
  return redactor.redactedKinds.splice(0).length > 0;
}

function describeEvent(event: StoredEvent): StoredSecret {
  const [entity] = event.type.split(".");
  const id = getContentId(event);
  if (id === undefined)
    return {
      message: `The ${event.type} event ${event.id} holds a secret`,
      fix: `${ROTATION_HINT}; this event cannot be purged.`,
    };
  return {
    message: `The ${entity} ${id} holds a secret`,
    fix: `${ROTATION_HINT}, and run "harbor forget ${id} --purge".`,
  };
}

async function scanLog({ log }: Context, redactor: Redactor): Promise<StoredSecret[]> {
  const secrets = new Map<string, StoredSecret>();
  log.catalog.refresh();
  for (const segment of [...log.catalog.listSegments()]) {
    if (segment.stream === CREDENTIALS || segment.files.size === 0) continue;
    for (const event of (await log.readSegment(segment)).events) {
      if (!hasSecret(event, redactor)) continue;
      const secret = describeEvent(event);
      secrets.set(secret.message, secret);
    }
  }
  return [...secrets.values()];
}

function* scanFiles(context: Context, redactor: Redactor): Generator<StoredSecret> {
  const describeFile = (description: string, file: string): StoredSecret => ({
    message: `${description} holds a secret`,
    fix: `${ROTATION_HINT}, and delete ${file}.`,
  });
  const { home } = context.log;
  for (const { id, request, text } of context.getService(ResultStore).iterateResults()) {
    if ([request, text].some((part) => redactToolResult(part, redactor) !== part))
      yield describeFile(`The stored result ${id}`, path.join(home, "results", id));
  }
  const directory = path.join(home, "evidence");
  for (const name of listDirectory(directory)) {
    const file = path.join(directory, name);
    const text = ignoreMissingFile(() => fs.readFileSync(file, "utf8"));
    if (text && redactor.redactText(text) !== text) yield describeFile(`The evidence ${name}`, file);
  }
}

export async function findStoredSecrets(context: Context): Promise<StoredSecret[]> {
  const redactor = await createRedactor(context);
  return [...(await scanLog(context, redactor)), ...scanFiles(context, redactor)];
}
