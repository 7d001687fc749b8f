import type * as z from "zod";
import type { Http, HttpSettings } from "./http.ts";

export type Visibility = "public" | "internal" | "confidential" | "restricted";

export interface Call {
  /** The secret of the stored credential with the connector's name, if any. */
  auth: string | undefined;
  http: Http;
  /** Reports that more items are available. `cursor` tells the agent how to request them. */
  more(cursor?: string): void;
  /** Adds a warning to the reply, for a partial result that is not an error. */
  warn(message: string): void;
}

export interface Resource<Params extends z.ZodObject = z.ZodObject> {
  description: string;
  params: Params;
  /** The fields returned for each item, unless the agent requests others or has learned a schema. */
  summary?: string[];
  template?: string;
  visibility?: Record<string, Visibility>;
  /** The cache lifetime of a response, in seconds. */
  freshness?: number;
  /** The resource has side effects, so its responses are never cached. */
  writes?: boolean;
  /** The caller chooses the fields, as in SQL, so a role with field rules may not use it. */
  freeForm?: boolean;
  /** Returns the items. */
  run(params: z.output<Params>, call: Call): unknown[] | Promise<unknown[]>;
}

export interface Connector extends HttpSettings {
  resources: Record<string, Resource>;
}

/** An identity function that infers the parameter types of `run` from `params`. */
export const resource = <Params extends z.ZodObject>(definition: Resource<Params>): Resource => definition;
