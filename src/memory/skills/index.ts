export { type DirectoryEntry, getBriefSkillEntries, getSkillDirectory } from "./directory.ts";
export { exportSkill } from "./export.ts";
export { listSkills, searchSkills } from "./find.ts";
export { getSkills, previewSkills } from "./get.ts";
export { importSkills } from "./import.ts";
export {
  approveSkill,
  getSkillHistory,
  inspectSkill,
  listSkillInventory,
  pinSkill,
  removeSkill,
  unpinSkill,
} from "./manage.ts";
export { proposeSkill } from "./propose.ts";
export type { FullSkill } from "./rows.ts";
