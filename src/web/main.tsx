import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/lists.css";
import "./styles/controls.css";
import "./styles/states.css";
import { render } from "preact";
import { pollRevision } from "./live.ts";
import { Shell } from "./shell.tsx";

await pollRevision();
render(<Shell />, document.body);
