/** The operations measured on a home with a mixed history, and their names in each interface. */
import type { Corpus } from "./corpus.ts";
import { FEATURES_PER_ROUND, formatJobId, NOTES_PER_ROUND, PROJECT } from "./mixed-history.ts";

export type Input = Record<string, unknown>;

export interface Scenario {
  name: string;
  /** CLI arguments, in which `:key` is replaced by that input. The other inputs become flags. */
  command?: string;
  method?: string;
  /** The MCP and gateway tool name, followed by the `action` if the tool has several. */
  tool?: string;
  /** The web API endpoint. */
  endpoint?: string;
  /** `n` is the call index for this scenario, from 0 to 99. */
  buildInput?(n: number): Input;
  /** The quantity that its cost scales with. Undefined for constant cost. */
  scalesWith?: string;
}

const EVENTS_AFTER_AS_OF = "the number of events after as_of";

export function listScenarios(corpus: Corpus, roundCount: number): Scenario[] {
  const getRoundIndex = (n: number) => (n * 7919) % roundCount;
  const getNoteId = (n: number, offset: number) => `mem_mixed${getRoundIndex(n) * NOTES_PER_ROUND + offset}`;
  const getFeatureId = (n: number) => `feat_mixed${getRoundIndex(n) * FEATURES_PER_ROUND}`;
  const buildText = (n: number) => `${corpus.getNote(2_000_000 + n).note} (${n})`;
  const defineScenario = (names: string, input?: Scenario["buildInput"], scalesWith?: string): Scenario => {
    const [name = "", command, method, tool, endpoint] = names
      .split("|")
      .map((part) => part.trim() || undefined);
    return { name, command, method, tool, endpoint, buildInput: input, scalesWith };
  };
  const defineRecallScenario = (label: string, input: Scenario["buildInput"], scalesWith?: string) =>
    defineScenario(
      `Recall ${label} | recall :query :id | recall | harbor_recall | recall`,
      input,
      scalesWith,
    );
  const defineLogScenario = (label: string, input: Scenario["buildInput"]) =>
    defineScenario(`Log ${label} | log | log | | log`, input);
  const defineSqlScenario = (label: string, buildStatement: (n: number) => string) =>
    defineScenario(`SQL ${label} | query :sql | query | harbor_query`, (n) => ({ sql: buildStatement(n) }));

  return [
    defineScenario("Remember | remember :topic :note | remember | harbor_remember", (n) => ({
      topic: "bench",
      note: buildText(n),
    })),
    defineRecallScenario(
      "a question",
      (n) => ({ query: corpus.getQuery(n) }),
      "the number of matching notes",
    ),
    defineRecallScenario(
      "a name in code",
      (n) => ({ query: `mod${n % 977}` }),
      "the number of matching notes",
    ),
    defineRecallScenario("by id", (n) => ({ id: getNoteId(n, 9) })),
    defineRecallScenario("the latest", () => ({})),
    defineRecallScenario("a topic", (n) => ({ topic: corpus.getNote(n).topic })),
    defineRecallScenario("an author's in a topic", (n) => ({
      topic: corpus.getNote(n).topic,
      author: "codex",
    })),
    defineRecallScenario("last month", () => ({ query: "last month" }), "the number of notes in that month"),
    defineRecallScenario(
      "as of yesterday",
      (n) => ({ query: corpus.getQuery(n), as_of: "2d" }),
      EVENTS_AFTER_AS_OF,
    ),
    defineScenario(
      "The brief as of yesterday | context | context | harbor_context",
      () => ({ as_of: "2d" }),
      EVENTS_AFTER_AS_OF,
    ),
    defineScenario("The brief | context | context | harbor_context"),
    defineScenario("Forget | forget :ids | forget | harbor_forget", (n) => ({
      ids: [getNoteId(n, 310 + n)],
    })),
    defineScenario("Restore | restore :ids | restore", (n) => ({ ids: [getNoteId(n, 310 + n)] })),
    defineScenario("Pin | pin :ids | pin", (n) => ({ ids: [getNoteId(n, 110 + n)] })),
    defineScenario("Unpin | unpin :ids | unpin", (n) => ({ ids: [getNoteId(n, 110 + n)] })),
    defineScenario("Link | link :from :to | link", (n) => ({
      from: getNoteId(n, 70),
      to: getNoteId(n, 200 + n),
    })),
    defineScenario("Unlink | unlink :from :to | unlink", (n) => ({
      from: getNoteId(n, 70),
      to: getNoteId(n, 200 + n),
    })),
    defineScenario("Graph of a note | graph :root | graph | | graph", (n) => ({ root: getNoteId(n, 9) })),
    defineScenario("Graph of a topic | graph :root | graph | | graph", (n) => ({
      root: corpus.getNote(n).topic,
    })),
    defineScenario("Topics | topics | topics | | topics"),
    defineScenario("Sessions | sessions | sessions"),
    defineScenario("Projects | projects | projects | | projects"),
    defineScenario("Status | status | status | | status"),
    defineLogScenario("of the latest", () => ({})),
    defineLogScenario("of a note", (n) => ({ entity: getNoteId(n, 100) })),
    defineLogScenario("of a kind", () => ({ type: "eval" })),
    defineLogScenario("of a rare kind", () => ({ type: "schema" })),
    defineLogScenario("of a rare author", () => ({ author: "nobody" })),
    defineLogScenario("as of a moment", (n) => ({ as_of: `${100 + n}d` })),
    defineScenario("Activity | | | | activity"),
    defineScenario("Diff | diff | diff", () => ({ since: "900d" })),
    defineSqlScenario("by id", (n) => `SELECT topic FROM notes WHERE id = '${getNoteId(n, 1)}'`),
    defineSqlScenario("of a feature", (n) => `SELECT title FROM features WHERE id = '${getFeatureId(n)}'`),
    defineScenario("Learn a schema | schema learn :tool_name | schemaLearn | harbor_learn_schema", (n) => ({
      tool_name: `tool_${n}`,
      source: "bench",
      summary_fields: ["id", "name", "title"],
    })),
    defineScenario("Schemas | schema list | schemaList | | schemas"),
    defineScenario("Metrics | metrics report | metrics | | metrics"),
    defineScenario("Keys | keys list | keysList"),
    defineScenario("Credentials | auth list | authList"),
    defineScenario("Start a feature | feature start :title | featureStart | harbor_feature start", (n) => ({
      title: `Work ${n}`,
      project: PROJECT,
    })),
    defineScenario(
      "Checkpoint | feature checkpoint :id | featureCheckpoint | harbor_feature checkpoint",
      (n) => ({
        id: "feat_mixed1",
        note: `Step ${n}`,
      }),
    ),
    defineScenario("Features | feature list | featureList | harbor_feature list | features"),
    defineScenario("A feature | feature show :id | featureShow | harbor_feature show | feature", (n) => ({
      id: getFeatureId(n),
    })),
    defineScenario("A feature's context | feature context | featureContext | harbor_feature_context"),
    defineScenario(
      "Report | worklog report | worklogReport | | report",
      () => ({ since: "30d" }),
      "the number of features in the period",
    ),
    defineScenario(
      "Estimate | worklog estimate | worklogEstimate",
      undefined,
      "the number of comparable features",
    ),
    defineScenario("Farm | farm status | farmStatus | harbor_farm | farm"),
    defineScenario("Skills | skill list | skillList | skill_list | skills"),
    defineScenario("Skill search | skill search :query | skillSearch | skill_search | skillSearch", (n) => ({
      query: corpus.getQuery(n),
    })),
    defineScenario("A skill | skill show :names | skillGet | skill_get", (n) => ({
      names: [`skill-${getRoundIndex(n)}`],
    })),
    defineScenario("Propose a skill | | skillPropose | skill_propose", (n) => ({
      name: `proposed-${n}`,
      trigger: corpus.getQuery(n),
      steps: [buildText(n)],
      persist: true,
    })),
    defineScenario("Skill inventory | skill list --all | skillInventory | | skillInventory"),
    defineScenario(
      "Add a turn | turn add :user_message :assistant_response | addTurn | harbor_conversation add",
      (n) => ({
        user_message: corpus.getQuery(n),
        assistant_response: buildText(n),
      }),
    ),
    defineScenario("The conversation | turn context | getContext | harbor_conversation context"),
    // The small home has two runs and two evaluations, so a higher `limit` would compare unequal results.
    defineScenario("Runs | run list | runList | | runs", () => ({ all: true, limit: 2 })),
    defineScenario("A run | run status | runStatus | | run", (n) => ({
      run_id: `run_mixed${getRoundIndex(n)}`,
    })),
    defineScenario("Evaluations | eval list | evalList | | evalJobs", () => ({ limit: 2 })),
    defineScenario("An evaluation | eval show :job | evalShow | harbor_eval_result | evalJob", (n) => ({
      job: formatJobId(getRoundIndex(n)),
    })),
  ];
}
