import path from "node:path";
import { type Config, config } from "../../schemas/config.ts";
import { HarborError } from "../../schemas/envelope.ts";
import { YamlFile } from "../platform/yaml/index.ts";
import type { Context } from "./operation/index.ts";

class ConfigFile extends YamlFile<Config> {
  constructor(home: string) {
    const file = path.join(home, "config.yaml");
    super(
      file,
      config,
      (line, problem, hint) =>
        new HarborError("invalid_file", `${file} line ${line}: ${problem}`, hint || undefined),
    );
  }
}

let defaults: Config | undefined;

export async function loadConfig(context: Context): Promise<Config> {
  defaults ??= config.parse({});
  return (await context.getService(ConfigFile).read()) ?? defaults;
}
