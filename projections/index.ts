import { evalsView } from "./evals.ts";
import { farmView } from "./farm/index.ts";
import { historyView } from "./history/index.ts";
import { keysView } from "./keys.ts";
import { learnedView } from "./learned.ts";
import { notesView } from "./notes/index.ts";
import type { Projection } from "./projection.ts";
import { projectsView } from "./projects/index.ts";
import { runsView } from "./runs/index.ts";
import { skillsView } from "./skills/index.ts";
import { turnsView } from "./turns.ts";
import { worklogView } from "./worklog/index.ts";

export const projections: Projection[] = [
  notesView,
  historyView,
  learnedView,
  worklogView,
  keysView,
  farmView,
  skillsView,
  turnsView,
  runsView,
  evalsView,
  projectsView,
];
