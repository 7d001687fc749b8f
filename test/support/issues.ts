/** Creates `count` items shaped like an issue tracker's API response: a few useful fields among many. */
export const createTrackerIssues = (count, overrides = {}) =>
  Array.from({ length: count }, (_, index) => ({
    url: `https://api.example.com/issues/${index + 1}`,
    node_id: `I_kwDO${(index * 7919).toString(36).padStart(12, "x")}`,
    number: index + 1,
    title: `Crash in module${index + 1}`,
    user: { login: `user${index % 7}`, id: index % 7, avatar_url: `https://example.com/${index % 7}.png` },
    labels: [{ id: 1, name: "bug", color: "ff0000" }],
    state: index % 3 ? "open" : "closed",
    body: `It fails at step ${index}. `.repeat(40),
    ...Object.fromEntries(
      Array.from({ length: 12 }, (_, n) => [`link${n}_url`, `https://example.com/${index}/${n}`]),
    ),
    ...overrides,
  }));
