import type { Page } from "../components/layout.tsx";
import { evalsPage } from "./evals/page.tsx";
import { farmPage } from "./farm.tsx";
import { featuresPage } from "./features/page.tsx";
import { graphPage } from "./graph/page.tsx";
import { memoryPage } from "./memory/page.tsx";
import { runsPage } from "./runs/page.tsx";
import { savingsPage } from "./savings.tsx";
import { skillsPage } from "./skills.tsx";
import { timelinePage } from "./timeline/page.tsx";

/** In menu order. */
export const PAGES: Page[] = [
  memoryPage,
  graphPage,
  skillsPage,
  featuresPage,
  runsPage,
  evalsPage,
  timelinePage,
  savingsPage,
  farmPage,
];
