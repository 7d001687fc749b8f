export {
  createDirectory,
  fsyncAncestors,
  fsyncDirectory,
  isWithinDirectory,
  listDirectory,
  readDirectoryIfExists,
  removePath,
} from "./directories.ts";
export { getErrorCode, ignoreMissingFile } from "./errors.ts";
export {
  createFileExclusively,
  PRIVATE_FILE_MODE,
  renameFile,
  replaceFile,
  writeFileAtomically,
  writeFileDurably,
} from "./files.ts";
export { PidFile } from "./pid-file.ts";
export { createRandomId } from "./random-id.ts";
export { createTemporaryPath, isTemporaryFile, removeStaleTempFiles } from "./temporary.ts";
