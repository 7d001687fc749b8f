import LinkHeader from "http-link-header";
import * as z from "zod";
import {
  type Call,
  type Connector,
  ConnectorError,
  type HttpRequest,
  resource,
} from "../connector-sdk/index.ts";

const HEADERS = { accept: "application/vnd.github+json", "x-github-api-version": "2022-11-28" };

const itemsSchema = z.array(z.record(z.string(), z.unknown()));

const pagingFields = {
  per_page: z.int().min(1).max(100).default(20).describe("Page size, up to 100"),
  page: z.int().min(1).default(1).describe("Page number"),
};

const repositoryParams = z.object({
  owner: z.string().describe("The user or organisation"),
  repo: z.string().describe("The repository"),
  state: z.enum(["open", "closed", "all"]).default("open").describe("State filter"),
  ...pagingFields,
});

async function fetchPage(path: string[], query: NonNullable<HttpRequest["query"]>, { http, more }: Call) {
  const reply = await http.request(path, { query, headers: HEADERS });
  const pageItems = http.read(
    reply,
    z.union([itemsSchema, z.object({ items: itemsSchema }).transform((search) => search.items)]),
  );
  if (LinkHeader.parse(reply.headers.get("link") ?? "").has("rel", "next"))
    more(`page=${Number(query.page) + 1}`);
  return pageItems;
}

export const github: Connector = {
  name: "github",
  version: "1.0.0",
  baseUrl: "https://api.github.com",
  resources: {
    repos: resource({
      description: "An owner's public repositories, most recently updated first, or search results.",
      params: z.object({
        owner: z.string().optional().describe("The user or organisation"),
        query: z.string().optional().describe("A GitHub search query"),
        ...pagingFields,
      }),
      summary: ["id", "full_name", "stargazers_count", "forks_count", "open_issues_count", "language"],
      run({ owner, query, ...page }, call) {
        if (query)
          return fetchPage(
            ["search", "repositories"],
            { q: owner ? `${query} user:${owner}` : query, ...page },
            call,
          );
        if (!owner) throw new ConnectorError("invalid_params", "owner or query is required");
        return fetchPage(["users", owner, "repos"], { sort: "updated", ...page }, call);
      },
    }),
    issues: resource({
      description: "A repository's issues. Pull requests are excluded, so a page may be short.",
      params: repositoryParams,
      summary: ["id", "number", "title", "state", "comments", "updated_at"],
      freshness: 120,
      run: async ({ owner, repo, ...query }, call) =>
        (await fetchPage(["repos", owner, repo, "issues"], query, call)).filter(
          (issue) => !issue.pull_request,
        ),
    }),
    pull_requests: resource({
      description: "A repository's pull requests.",
      params: repositoryParams,
      summary: ["id", "number", "title", "state", "created_at", "updated_at"],
      freshness: 120,
      run: ({ owner, repo, ...query }, call) => fetchPage(["repos", owner, repo, "pulls"], query, call),
    }),
  },
};
