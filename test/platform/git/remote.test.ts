import { expect, test } from "vitest";
import { normalizeRemote } from "../../../src/platform/git/index.ts";

test.each([
  "https://example.com/owner/name",
  "https://www.example.com/Owner/Name.git/",
  "https://user:hunter2@example.com:8443/owner/name.git",
  "https://me@work:hunter2@example.com/owner/name?token=hunter2",
  "git@example.com:owner/name.git",
  "example.com:/owner/name",
  "ssh://git@ssh.example.com:443/owner/name.git",
  "git+ssh://git@example.com/owner/name/.git",
  "git://example.com/owner/name",
  "gcrypt::https://user:hunter2@example.com/owner/name",
])("normalizes %s to the same project name, without credentials", (remote) => {
  expect(normalizeRemote(remote)).toBe("example.com/owner/name");
});

test.each([
  "/srv/name.git",
  "../name",
  "file:///srv/name",
  "C:\\code\\name",
  "https://user:a/b@example.com/x",
])("returns no project name for %s", (remote) => expect(normalizeRemote(remote)).toBeUndefined());
