import { describe, expect, test } from "vitest";
import { expectIds, openLibraryWithNotes } from "../../support/harbor.ts";

const NOTES = {
  camel: "getUserById returns null for deleted accounts",
  snake: "max_retry_count is read once at start",
  acronym: "XMLHttpRequest is blocked by the proxy",
  path: "the handler lives in src/billing/invoice.ts",
  otherPath: "billing has no invoice for the ts customer, says src",
  flag: "push with --no-verify when the hook hangs",
  plainVerify: "no need to verify the push when the hook is quick",
  version: "broke after upgrading to 4.1.46",
  otherVersion: "46 tests in 4 suites, 1 broke after upgrading",
  code: "the socket closes with ECONNRESET under load",
  cpp: "the C++ binding leaks",
  csharp: "the C# binding leaks",
  c: "the C binding leaks",
  operator: "prefer ?? over || for defaults",
  dotnet: "needs .NET 8",
  accents: "Le café est fermé à cause du déménagement",
  german: "Die Kundendatenbank läuft über die Straße",
  russian: "Мы перенесли таблицы на новый сервер",
  polish: "Zmieniłem konfigurację serwerów wczoraj",
  japanese: "データベース移行の手順",
  mixed: "使用Redis缓存会话数据",
  korean: "데이터베이스를 백업했습니다",
  thai: "การสำรองข้อมูลล้มเหลว",
  arabic: "فشل الخادم أمس",
  long: "authentication middleware rejects expired certificates",
  emoji: "release day 🚀",
  quote: "to be or not to be",
};

const store = () =>
  openLibraryWithNotes(Object.entries(NOTES).map(([id, note]) => ({ id, topic: "t0", note })));

describe("a query ranks the expected note first", () => {
  test.for([
    ["get_user_by_id", "camel"],
    ["get-user-by-id", "camel"],
    ["GETUSERBYID", "camel"],
    ["user id", "camel"],
    ["maxRetryCount", "snake"],
    ["retries", "snake"],
    ["http request", "acronym"],
    ["src/billing/invoice.ts", "path"],
    ["src\\billing\\invoice.ts", "path"],
    ["invoice.ts", "path"],
    ["--no-verify", "flag"],
    ["v4.1.46", "version"],
    ["4.1", "version"],
    ["econnreset", "code"],
    ["C++", "cpp"],
    ["c# binding", "csharp"],
    ["C binding", "c"],
    ["??", "operator"],
    [".net", "dotnet"],
    ["CAFE demenagement", "accents"],
    ["cafe\u0301", "accents"],
    ["strasse", "german"],
    ["Datenbank", "german"],
    ["таблица", "russian"],
    ["серверами", "russian"],
    ["konfiguracja", "polish"],
    ["移行", "japanese"],
    ["ﾃﾞｰﾀﾍﾞｰｽ", "japanese"],
    ["redis", "mixed"],
    ["缓存", "mixed"],
    ["백업", "korean"],
    ["ข้อมูล", "thai"],
    ["خادم", "arabic"],
    ["authent", "long"],
    ["mid", "long"],
    ["middlewrae", "long"],
    ["niddleware", "long"],
    ["authentcation", "long"],
    ["certificaton", "long"],
    ["🚀", "emoji"],
    ["to be", "quote"],
    ["why doesn't the socket stay open (under load)?", "code"],
  ])("%s", async ([query, id]) => {
    expect((await expectIds((await store()).recall({ query })))[0]).toBe(id);
  });
});

test.for(["zeppelin", "what is the zeppelin?", "zeppelin?!", "(((", '"', "鯨", "\0", "\ud800"])(
  "%j returns no results",
  async (query) => {
    expect(await expectIds((await store()).recall({ query }))).toEqual([]);
  },
);

test("an indexed word is not matched as a typo or as a suffix of another word", async () => {
  const harbor = await openLibraryWithNotes(
    ["port", "import", "sport", "pork"].map((id) => ({ id, topic: "t0", note: id })),
  );
  expect(await expectIds(harbor.recall({ query: "port" }))).toEqual(["port"]);
});

test("a quoted phrase matches exactly, ignoring case, accents and whitespace", async () => {
  const harbor = await openLibraryWithNotes([
    { id: "exact", topic: "t0", note: "The Connection\n  Pöol is full" },
    { id: "reversed", topic: "t0", note: "pool connection is full" },
    { id: "plural", topic: "t0", note: "connection pools are full" },
    { id: "japanese", topic: "t0", note: "データベース移行の手順" },
  ]);
  expect(await expectIds(harbor.recall({ query: '"connection pool" full' }))).toEqual(["exact"]);
  expect(await expectIds(harbor.recall({ query: "“connection pools”" }))).toEqual(["plural"]);
  expect(await expectIds(harbor.recall({ query: '"移行の手"' }))).toEqual(["japanese"]);
  expect(await expectIds(harbor.recall({ query: '"移"' }))).toEqual(["japanese"]);
  expect(await expectIds(harbor.recall({ query: '"full pool"' }))).toEqual([]);
});
