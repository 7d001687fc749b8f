import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import type { SkillContent } from "../../../schemas/skills.ts";
import { defineOperation } from "../../core/operation/index.ts";
import { readSkillFiles } from "./attachments.ts";
import { isActiveSkill, SkillCatalog } from "./catalog.ts";
import { skillNameInput } from "./fields.ts";

/** Renders a generated skill, which has no source file, in the sectioned format. */
async function renderMarkdown(content: SkillContent, scope: string): Promise<Buffer> {
  const { name, title, trigger, task_type, tags, required_tools, required_ns, required_tags } = content;
  const metadata = {
    name,
    title,
    trigger,
    task_type,
    tags,
    required_tools,
    required_namespaces: required_ns,
    required_tags,
    scope: scope === "project" ? "" : scope,
  };
  const { stringify } = await import("yaml");
  const sections = Object.entries({
    Steps: content.steps,
    Preconditions: content.preconditions,
    "Failure modes": content.failure_modes,
  })
    .filter(([, items]) => items.length > 0)
    .map(
      ([heading, items]) =>
        `\n## ${heading}\n\n${items.map((item) => `- ${item.replaceAll("\n", "\n  ")}\n`).join("")}`,
    );
  const frontmatter = stringify(
    Object.fromEntries(Object.entries(metadata).filter(([, value]) => value?.length)),
  );
  return Buffer.from(
    `---\n${frontmatter}---\n${content.description ? `${content.description}\n` : ""}${sections.join("")}`,
  );
}

export const exportSkill = defineOperation({
  description: "Write a skill's files as they were imported.",
  input: skillNameInput.extend({
    path: z.string().default(".").describe("The output directory"),
    overwrite: z.boolean().optional().describe("Overwrite existing files"),
  }),
  library: "skillExport",
  cli: {
    path: "skill export",
    section: "Agents",
    arguments: "<name> [path]",
    example: "harbor skill export rotate-logs ./skills",
  },
  async run(input, context) {
    const catalog = await SkillCatalog.open("skill export", context);
    const matches = catalog.requireSkills(input.name, input.scope);
    const skill = matches.find(isActiveSkill) ?? matches[0];
    const content = catalog.skills.getContent(skill);
    if (!content) throw new Error(`The skill ${skill.name} is missing from its view`);
    const isImported = content.files.length > 0;
    const files = isImported ? content.files : [{ path: `${skill.name}.skill.md`, executable: false }];
    const bytes = isImported
      ? await readSkillFiles(content.files, context)
      : [await renderMarkdown(content, skill.scope)];
    const outputDirectory = path.resolve(
      context.caller.workingDirectory,
      input.path,
      content.body === undefined ? "" : path.basename(skill.name),
    );
    const targets = files.map((file) =>
      path.join(outputDirectory, isImported ? file.path : path.basename(file.path)),
    );
    const existingPath = input.overwrite ? undefined : targets.find((target) => fs.existsSync(target));
    if (existingPath)
      throw new HarborError(
        "conflict",
        `path: ${existingPath} already exists`,
        "Choose another directory, or add overwrite.",
      );
    for (const [index, target] of targets.entries()) {
      fs.mkdirSync(path.dirname(target), { recursive: true });
      // On a case-insensitive file system two names can collide, and "wx" prevents a silent overwrite.
      const flag = input.overwrite ? "w" : "wx";
      fs.writeFileSync(target, bytes[index] ?? "", { flag, mode: files[index]?.executable ? 0o777 : 0o666 });
    }
    return {
      data: [
        {
          name: skill.name,
          path: content.body === undefined ? targets[0] : outputDirectory,
          files: files.length,
        },
      ],
    };
  },
});
