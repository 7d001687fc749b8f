import { extractTerms } from "./analysis.ts";

// English function words. Those of other languages rely on their low IDF.
const FUNCTION_WORDS = `a an the this that these those some any each such
  i me my we us our you your he him his she her it its they them their
  what which who whom whose when where why how
  am is are was were be been being do does did doing have has had having
  can could will would shall should might must
  and or but if then than so as because while
  of in on at to for from by with about into there here also just very
  s t d ll m re ve`;

let stopTerms: Set<string> | undefined;

/** Whether `term` is a stop word, which is searched for only if the query has no other terms. */
export function isStopTerm(term: string): boolean {
  stopTerms ??= new Set(extractTerms(FUNCTION_WORDS));
  return stopTerms.has(term);
}
