import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";

/** No label names an account or a device. */
export function createMetrics() {
  const registry = new Registry();
  const registers = [registry];
  collectDefaultMetrics({ register: registry });
  return {
    registry,
    connections: new Gauge({ name: "harbor_relay_connections", help: "Open sockets", registers }),
    requests: new Histogram({
      name: "harbor_relay_request_seconds",
      help: "Requests by call and outcome",
      labelNames: ["call", "outcome"],
      buckets: [0.001, 0.01, 0.1, 1, 10],
      registers,
    }),
    bytes: new Counter({
      name: "harbor_relay_bytes_total",
      help: "Bytes in frames",
      labelNames: ["direction"],
      registers,
    }),
    protocolViolations: new Counter({
      name: "harbor_relay_misbehaving_total",
      help: "Sockets closed for protocol violations",
      labelNames: ["reason"],
      registers,
    }),
    rateLimited: new Counter({
      name: "harbor_relay_paced_total",
      help: "Requests delayed by the rate limit",
      registers,
    }),
  };
}

export type Metrics = ReturnType<typeof createMetrics>;
