import type { Corpus } from "./corpus.ts";
import type { DataSet } from "./data-sets.ts";
import type { SectionResult } from "./report.ts";
import type { TempDirectory } from "./temp-directory.ts";

export interface BenchmarkContext {
  dataDirectory: string;
  dataSets: DataSet[];
  corpus: Corpus;
  /** The directory of recorded API responses. */
  responsesDirectory: string;
  tempDirectory: TempDirectory;
  harborScript: string;
  /** The note counts from `--sizes`, in ascending order. */
  sizes: number[] | undefined;
}

export interface Section {
  name: string;
  run(context: BenchmarkContext): Promise<SectionResult>;
}
