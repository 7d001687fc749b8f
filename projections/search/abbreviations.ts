import { extractTerms } from "./analysis.ts";

/** Each group has the spellings of one word. Abbreviations that are also common English words are omitted. */
const GROUPS = `
  addr address, admin administrator, algo algorithm, alloc allocate, app application, arg argument, arr array,
  async asynchronous, attr attribute, auth authn authentication, auth authz authorization, avg average, bg background,
  bool boolean, btn button, buf buffer, calc calculate, cb callback, cert certificate, cfg conf config configuration,
  char character, cmd command, cmp compare, col column, conn connection, const constant, cred credential, ctor constructor,
  ctx context, db database, decl declaration, dep dependency, dest dst destination, dev development, dict dictionary,
  diff difference, dir directory folder, doc documentation, dup duplicate, elem element, env environment, err error,
  eval evaluate, exe executable, exec execute, expr expression, ext extension, fmt format, fn func function,
  fs filesystem, gql graphql, hdr header, hex hexadecimal, i18n internationalization, a11y accessibility, l10n localization,
  idx index, img image, impl implementation, info information, infra infrastructure, init initialize, int integer,
  iter iterator, js javascript, k8s kube kubernetes, lang language, len length, lib library, max maximum, md markdown,
  mem memory, min minimum, misc miscellaneous, mongo mongodb, ms millis millisecond, msg message, mw middleware,
  nav navigation, ns namespace, num number, obj object, param parameter, passwd pwd password, perf performance,
  perm permission, pg postgres postgresql, pkg package, prev previous, prod production, prop property, ptr pointer,
  py python, rand random, recv receive, ref reference, regex regexp, repo repository, req request, res resp response,
  spec specification, src source, stat statistic, stmt statement, str string, svc service, sync synchronize, tf terraform,
  tls ssl, tmp temp temporary, ts typescript, tx txn transaction, tz timezone, util utility, val value, var variable,
  vuln vulnerability, wasm webassembly, ws websocket, yaml yml`;

let spellingsByTerm: Map<string, Set<string>> | undefined;

function indexGroups(): Map<string, Set<string>> {
  const index = new Map<string, Set<string>>();
  for (const group of GROUPS.split(",")) {
    const words = group.trim().split(/\s+/);
    const terms = words.flatMap((word) => extractTerms(word).slice(0, 1));
    for (const term of terms)
      for (const other of terms)
        if (other !== term) index.getOrInsertComputed(term, () => new Set()).add(other);
  }
  return index;
}

/** Lists the abbreviations of `term`, or the words that it abbreviates. */
export function listAlternateSpellings(term: string): string[] {
  spellingsByTerm ??= indexGroups();
  return [...(spellingsByTerm.get(term) ?? [])];
}
