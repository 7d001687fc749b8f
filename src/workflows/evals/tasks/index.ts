export { DirectorySnapshot, readYaml } from "../directory-snapshot.ts";
export { prepareCalibration } from "./calibration.ts";
export { type Candidate, loadCandidate } from "./candidate.ts";
export { computeFingerprint, loadDataset, loadTasks, MANIFEST_FILE, type Task } from "./dataset.ts";
export { type Evaluator, loadEvaluator } from "./evaluator.ts";
export { prepareExperiment } from "./experiment.ts";
