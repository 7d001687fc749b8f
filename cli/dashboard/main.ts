/** The dashboard's entry point. `harbor run` passes its inputs as one JSON argument. */
import { showDashboard } from "./app.tsx";

await showDashboard(JSON.parse(process.argv[2] ?? "{}"));
