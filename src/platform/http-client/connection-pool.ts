import type { LookupFunction } from "node:net";
import { getProxyForUrl } from "proxy-from-env";
import { Agent, type Dispatcher, ProxyAgent } from "undici";
import { HarborError } from "../../../schemas/envelope.ts";
import { type AddressPolicy, isLoopback } from "./addresses.ts";

const MAX_DISPATCHERS = 50;
/** The request's abort signal is the only timeout. */
const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };

/** The keep-alive connections of one owner, which must call `close`. */
export class ConnectionPool {
  /** An LRU cache keyed by proxy or resolved addresses, so a request reuses only connections it may make. */
  readonly #dispatchers = new Map<string, Dispatcher>();

  async getDispatcher(url: URL, addressPolicy: AddressPolicy): Promise<Dispatcher> {
    const proxy = isLoopback(url) ? "" : getProxyForUrl(url.href);
    if (proxy) {
      // The proxy resolves the host name, so a local DNS failure is not an error.
      await addressPolicy.resolveAddresses(url).catch((error) => {
        if (error instanceof HarborError) throw error;
      });
      return this.#getOrCreateDispatcher(
        proxy,
        () => new ProxyAgent({ uri: proxy, proxyTunnel: false, ...NO_TIMEOUTS }),
      );
    }
    const addresses = await addressPolicy.resolveAddresses(url);
    const lookup: LookupFunction = (_name, _options, callback) => callback(null, addresses);
    const key = JSON.stringify(addresses.map(({ address }) => address).sort());
    return this.#getOrCreateDispatcher(
      key,
      () => new Agent({ connect: { lookup, autoSelectFamily: true }, ...NO_TIMEOUTS }),
    );
  }

  /** Closes every connection and aborts requests in progress. A later request opens a new connection. */
  async close(): Promise<void> {
    const dispatchers = [...this.#dispatchers.values()];
    this.#dispatchers.clear();
    await Promise.all(dispatchers.map((dispatcher) => dispatcher.destroy()));
  }

  #getOrCreateDispatcher(key: string, createDispatcher: () => Dispatcher): Dispatcher {
    const dispatcher = this.#dispatchers.get(key) ?? createDispatcher();
    this.#dispatchers.delete(key);
    this.#dispatchers.set(key, dispatcher);
    for (const [evictedKey, evicted] of [...this.#dispatchers].slice(0, -MAX_DISPATCHERS)) {
      this.#dispatchers.delete(evictedKey);
      void evicted.close();
    }
    return dispatcher;
  }
}
