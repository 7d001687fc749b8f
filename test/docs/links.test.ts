import fs from "node:fs";
import path from "node:path";
import { marked } from "marked";
import { expect, test } from "vitest";

const ROOT_DIRECTORY = path.join(import.meta.dirname, "../..");
const MARKDOWN_FILES = fs.globSync(["*.md", "docs/**/*.md", "src/**/*.md"], { cwd: ROOT_DIRECTORY });

function readTokens(file) {
  const tokens = [];
  marked.walkTokens(marked.lexer(fs.readFileSync(file, "utf8")), (token) => void tokens.push(token));
  return tokens;
}

/** Lists the anchors that GitHub generates for the headings of `file`. Repeats get the suffixes -1, -2 and so on. */
function listAnchors(file) {
  const slugs = readTokens(file)
    .filter(({ type }) => type === "heading")
    .map(({ text }) =>
      text
        .toLowerCase()
        .replace(/[^\p{L}\p{N} _-]/gu, "")
        .replaceAll(" ", "-"),
    );
  return slugs.map((slug, index) => {
    const repeatCount = slugs.slice(0, index).filter((earlierSlug) => earlierSlug === slug).length;
    return repeatCount === 0 ? slug : `${slug}-${repeatCount}`;
  });
}

function listRelativeLinks(file) {
  return readTokens(file)
    .filter(({ type, href }) => ["link", "image"].includes(type) && !URL.canParse(href))
    .map(({ href }) => href);
}

function isResolvable(file, link) {
  const [relativePath, anchor] = link.split("#").map(decodeURIComponent);
  const targetPath = relativePath ? path.resolve(path.dirname(file), relativePath) : file;
  return fs.existsSync(targetPath) && (anchor === undefined || listAnchors(targetPath).includes(anchor));
}

test.each(MARKDOWN_FILES)("every relative link and anchor in %s resolves", (relativePath) => {
  const file = path.join(ROOT_DIRECTORY, relativePath);
  expect(listRelativeLinks(file).filter((link) => !isResolvable(file, link))).toEqual([]);
});

test("the README links to every page under docs/", () => {
  const pages = MARKDOWN_FILES.map((file) => file.replaceAll(path.sep, "/")).filter((file) =>
    file.startsWith("docs/"),
  );
  expect(pages).toContain("docs/guide/setup.md");
  expect(listRelativeLinks(path.join(ROOT_DIRECTORY, "README.md"))).toEqual(expect.arrayContaining(pages));
});
