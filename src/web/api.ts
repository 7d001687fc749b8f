import type * as z from "zod";
import { type Envelope, HarborError } from "../../schemas/envelope.ts";
import type { OperationsByName } from "../app/registry.ts";
import { buildSearchParams } from "./route.ts";
import { Store } from "./store.ts";

type Reads = OperationsByName<"web">;
export type Endpoint = Extract<keyof Reads, string>;
export type Input<Name extends Endpoint> = z.input<Reads[Name]["input"]>;
type EndpointResult<Name extends Endpoint> = Awaited<ReturnType<Reads[Name]["run"]>>;
export type Row<Name extends Endpoint> = EndpointResult<Name>["data"][number];
export type ApiResponse<Name extends Endpoint> = Envelope<
  Row<Name>,
  NonNullable<EndpointResult<Name>["meta"]>
>;

/** The warnings of the last response, such as a corrupt log file. */
export const warningStore = new Store("");

const token = new URLSearchParams(location.search).get("token");

/** Calls the API endpoint `name`. Throws the envelope's first error, if any. */
export async function requestEnvelope<Result extends Envelope>(
  name: string,
  input: object,
  signal?: AbortSignal,
): Promise<Result> {
  const envelope: Result = await fetch(`/api/${name}?${buildSearchParams({ ...input, token })}`, { signal })
    .then((response) => response.json())
    .catch(() => {
      throw new HarborError("unreachable", "Cannot connect to Harbor", 'Check that "harbor ui" is running.');
    });
  const [problem] = envelope.errors;
  if (problem) throw new HarborError(problem.code, problem.message, problem.hint);
  return envelope;
}

let pendingReadCount = 0;
export const hasPendingReads = () => pendingReadCount > 0;

export async function readEndpoint<Name extends Endpoint>(
  name: Name,
  input: Input<Name>,
  signal?: AbortSignal,
) {
  pendingReadCount++;
  const response = await requestEnvelope<ApiResponse<Name>>(name, input, signal).finally(
    () => pendingReadCount--,
  );
  warningStore.set(response.meta.warnings?.join(" ") ?? "");
  return response;
}
