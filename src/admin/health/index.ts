export { runDoctor } from "./doctor.ts";
export { getStatus } from "./status.ts";
