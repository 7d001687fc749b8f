import { expect, test } from "vitest";
import { redactCredentials, redactToolResult } from "../../../src/platform/redaction/index.ts";
import { expectRows, openTestLibrary } from "../../support/harbor.ts";

const formatPemDelimiter = (edge) => `-----${edge} EC PRIVATE ${"KEY"}-----`;
const PEM_PROSE = `Keys begin with ${formatPemDelimiter("BEGIN")} and are kept offline. They end with ${formatPemDelimiter("END")}.`;

// The secret is between « and ».
test.for([
  "DB_PASSWORD=«hunter2»",
  "Launch with DB_PASSWORD=«fake-Zx81kq» exported.",
  "export X_SECRET=«swordfish» && make",
  "POSTGRES_PASSWORD=«secret»",
  "PGPASSWORD=«a&b;c» psql",
  'API_KEY="«two words»"',
  "Set `API_KEY=«k3y-9981»`.",
  "DB_PASS=«x»",
  "CI_TOKEN=«abcdef»",
  "ENCRYPTION_KEY=«00ff00ff»",
  `SECRET_KEY_BASE=«${"0a".repeat(100)}»\nPORT=80`,
  "MAILER_KEY=«4f9a1c77e0b24d»",
  '{"user": "app", "password": "«a \\" b»", "port": 1}',
  '{\\"password\\":\\"«swordfish»\\"}',
  "{'clientSecret': '«swordfish»'}",
  "db:\n  password: «swordfish»\n  port: 5432",
  "password: «x»",
  "password: «$w0rdfish» # staging",
  "The admin password: «hunter2», until May.",
  "**Password:** «hunter2»",
  "the password is «tr0ub4dor».",
  "password = «hunter2»",
  "- name: DB_PASSWORD\n  value: «swordfish»",
  "<password>«swordfish»</password>",
  "Server=db;User Id=sa;Password=«two words»;Encrypt=true",
  "Server=db;Uid=sa;Pwd=«{a;b}»;",
  "Server=db;Password=«swordfish»",
  "host=db user=app password=«swordfish» dbname=shop",
  "host=db password='«a b»' dbname=shop",
  "jdbc:postgresql://db/shop?user=app&password=«swordfish»&ssl=true",
  "jdbc:sqlserver://db;user=sa;password=«Sw0rd!»;encrypt=true",
  "https://example.com/v1?api_key=«abcdef»&page=2",
  "https://example.com/v1?token=«9f8e7d6c5b4a39»",
  "X-Api-Key: «abcdef»",
  'curl -H "X-Api-Key: «abcdef»" https://example.com',
  "Cookie: «sid=abc; theme=dark»\nAccept: */*",
  "curl -s -u admin:«swordfish» https://example.com",
  "curl https://example.com \\\n  --user 'admin:«a b»'",
  "mysql -u root -p«swordfish» shop",
  "mysqldump -h db -p'«a b»' shop",
  "redis-cli -h cache -a «swordfish» ping",
  "ENV DB_PASSWORD «swordfish»",
  "CREATE USER app WITH PASSWORD '«it''s mine»';",
  "ALTER USER app IDENTIFIED BY '«swordfish»';",
  "password: &shared «hunter2»",
  "password:\n  «hunter2»\nport: 5432",
  "Password=«two words»;Server=db",
  "login --password «hunter2»",
])("redacts the labelled value in %j", (template) => {
  const text = template.replace(/[«»]/g, "");
  const expected = template.replace(/«.*»/s, "[REDACTED:secret]");
  expect(redactCredentials(text)).toEqual({ text: expected, redactedKinds: ["secret"] });
  expect(redactCredentials(expected)).toEqual({ text: expected, redactedKinds: [] });
  expect(redactToolResult(text)).not.toContain(text);
});

test.for(["ab/cd+ef", "/abc", "%40bc12", "$ecr3t", "$uperSecret"])(
  "redacts the URL password %s",
  (password) => {
    expect(redactCredentials(`postgres://app:${password}@db/shop`).text).toBe(
      "postgres://app:[REDACTED:url-password]@db/shop",
    );
  },
);

test.for([
  "password: string",
  "interface Login { password: string; apiKey?: string }",
  "password: Option<String>,",
  "API_KEY=$API_KEY",
  `API_KEY=$\{API_KEY:-none} and password: $\{{ secrets.DB }}`,
  "DB_PASSWORD=$(pass show db)",
  "API_KEY=<your key> or API_KEY=your-api-key or API_KEY=... or API_KEY=sk-...",
  "API_KEY= npm test",
  "secret: Buffer",
  "password:\n  minLength: 12",
  "ENV DB_PASSWORD $DB_PASSWORD",
  "max_tokens=4096",
  "Bearer tokens only",
  PEM_PROSE,
  "Forgot the password: ask the team lead.",
  "secret: must be at least 4 characters",
  "password = os.environ['DB_PASSWORD']",
  "const apiKey = process.env.API_KEY;",
  "self.password = password",
  "login(password=sys.argv[2])",
  "pwd = ':%s@' % value",
  "connect(user=name, password=given)",
  'password = input("Password: ") + "x"',
  "if password == expected",
  "PWD=/home/app PRIVATE_KEY=~/.ssh/id PASSWORD_FILE=db.txt",
  "next_page_token=9f8e7d6c5b4a39 PRIMARY_KEY=customer_id_2 bypass=always",
  "--- PASS: TestLogin (0.01s)",
  "Cookie: see the privacy policy, or Cookie: sid=$SESSION",
  "mysql -u root -p shop; mkdir -pv out",
  "docker run -p3306:3306 mysql -P3306",
  'curl -u "$USER:$TOKEN" https://example.com; docker run -u 1000:1000 app',
  "https://example.com:8443/users/a@example.com and file://C:/Users/a@b",
])("keeps %j", (text) => {
  expect(redactCredentials(text)).toEqual({ text, redactedKinds: [] });
});

test.for(["DB_PASS=a", "CI_TOKEN=a", "ENCRYPTION_KEY=a", "SECRET_KEY_BASE=a", "password: a"])(
  "redacts %s in a tool result and keeps the JSON valid",
  (line) => {
    const redacted = redactToolResult(JSON.stringify({ output: `PORT=1\n${line}\n` }));
    expect(JSON.parse(redacted).output).toBe(`PORT=1\n${line.slice(0, -1)}[REDACTED:secret]\n`);
  },
);

test("a redacted JSON number becomes a string", () => {
  expect(JSON.parse(redactCredentials('{"password": 123456}').text)).toEqual({
    password: "[REDACTED:secret]",
  });
});

// A quadratic scan of 4 MiB would exceed the test's timeout.
test.for([
  "pwd=$A",
  "pwd=a(",
  "key",
  'password="',
  'password=\\"',
  "pwd: ",
  " -u a:$A",
  "mysql ",
  "curl -u a",
  "cookie:a=<",
  "://a:/",
])("scans 4 MiB of %j to the end", (unit) => {
  const { text } = redactCredentials(`${unit.repeat((4 << 20) / unit.length)}\nDB_PASSWORD=hunter2`);
  expect(text.slice(-30)).toBe("\nDB_PASSWORD=[REDACTED:secret]");
});

test("remember redacts a labelled password and keeps prose about PEM delimiters", async () => {
  const harbor = await openTestLibrary();
  const reply = await harbor.remember({ topic: "db", note: "Launch with DB_PASSWORD=fake-Zx81kq exported." });
  await harbor.remember({ topic: "keys", note: PEM_PROSE });
  expect(reply.meta.redacted).toEqual({ secret: 1 });
  expect((await expectRows(harbor.recall())).map(({ note }) => note).sort()).toEqual([
    PEM_PROSE,
    "Launch with DB_PASSWORD=[REDACTED:secret] exported.",
  ]);
});
