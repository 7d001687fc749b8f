import { useLayoutEffect, useState } from "preact/hooks";

/** An observable value. Components that subscribe with `useStore` re-render when it changes. */
export class Store<Value> {
  value: Value;
  readonly listeners = new Set<() => void>();

  constructor(value: Value) {
    this.value = value;
  }

  set(value: Value): void {
    if (value === this.value) return;
    this.value = value;
    for (const listener of this.listeners) listener();
  }
}

export function useStore<Value>(store: Store<Value>): Value {
  const [, setSnapshot] = useState(store.value);
  useLayoutEffect(() => {
    const listener = () => setSnapshot(store.value);
    store.listeners.add(listener);
    return () => void store.listeners.delete(listener);
  }, [store]);
  return store.value;
}
