import type { Row } from "../../api.ts";
import { Badge, type Tone } from "../../components/layout.tsx";

export type Feature = Row<"features">;
export type Status = Feature["status"];

export const STATUS_TONES: Record<Status, Tone> = {
  active: "blue",
  blocked: "amber",
  verified: "violet",
  shipped: "green",
  cancelled: "grey",
};

export const StatusBadge = ({ status }: { status: Status }) => (
  <Badge tone={STATUS_TONES[status]}>{status}</Badge>
);
