import { hash } from "node:crypto";
import type { SkillContent } from "../../../schemas/skills.ts";
import { createRandomId } from "../../platform/filesystem/index.ts";

export const hashSkill = (skill: SkillContent) => hash("sha256", JSON.stringify(skill), "hex");
export const createSkillVersionId = () => `skl_${createRandomId(14)}`;
