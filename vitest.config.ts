import { defineConfig } from "vitest/config";

/** The first mocks a module. The second is the slowest, and isolated files start first. */
const ISOLATED_FILES = ["test/tools/vault/vault.test.ts", "test/package/install.test.ts"];

const commonOptions = {
  setupFiles: "test/support/environment.ts",
  testTimeout: 120_000,
  hookTimeout: 120_000,
  unstubEnvs: true,
  restoreMocks: true,
};

export default defineConfig({
  test: {
    globalSetup: "test/support/build.ts",
    maxWorkers: 2,
    projects: [
      { test: { ...commonOptions, name: "apart", include: ISOLATED_FILES } },
      // Loading the source again for each file would take a fifth of the suite's time.
      {
        test: {
          ...commonOptions,
          name: "shared",
          include: ["test/**/*.test.ts"],
          exclude: [...ISOLATED_FILES, "test/clients/**"],
          isolate: false,
        },
      },
    ],
  },
});
