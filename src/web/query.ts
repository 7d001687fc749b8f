import { useEffect, useState } from "preact/hooks";
import { type ApiResponse, type Endpoint, type Input, readEndpoint } from "./api.ts";
import { revisionStore } from "./live.ts";
import { useStore } from "./store.ts";

export interface Query<Value> {
  value?: Value | undefined;
  error?: Error | undefined;
  /** True while `value` and `error`, if set, belong to a previous key. */
  isLoading: boolean;
  retry(): void;
}

/** Calls `load` when `key` or the home's revision changes, and keeps the previous value until it resolves. */
export function useLoad<Value>(key: string, load: (signal: AbortSignal) => Promise<Value>): Query<Value> {
  const [state, setState] = useState<{ key?: string; value?: Value; error?: Error }>({});
  const [attempt, setAttempt] = useState(0);
  const currentRevision = useStore(revisionStore);
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    load(signal).then(
      (value) => signal.aborted || setState({ key, value }),
      (error) => signal.aborted || setState({ key, error }),
    );
    return () => controller.abort();
  }, [key, currentRevision, attempt]);
  const { value, error } = state;
  return { value, error, isLoading: state.key !== key, retry: () => setAttempt(attempt + 1) };
}

export const useQuery = <Name extends Endpoint>(name: Name, input: Input<Name>): Query<ApiResponse<Name>> =>
  useLoad(JSON.stringify([name, input]), (signal) => readEndpoint(name, input, signal));
