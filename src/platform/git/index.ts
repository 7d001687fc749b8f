export { listChangedFiles } from "./changed-files.ts";
export { queryGit, runGit } from "./git.ts";
export { canonicalizeName, normalizeRemote, parseRemote } from "./remote.ts";
export { type Workspace, WorkspaceResolver } from "./workspaces.ts";
