import "./steps.css";
import type { ComponentChildren } from "preact";
import { formatDateTime } from "../format.ts";
import { Badge, Meta, type Tone } from "./layout.tsx";

export interface Step {
  id: string;
  title: ComponentChildren;
  tone: Tone;
  at: string;
  author?: string | null | undefined;
  text?: ComponentChildren;
  /** The reason that the event had no effect. */
  void?: string | undefined;
}

/** A vertical timeline of one entity's events. */
export const Steps = ({ steps }: { steps: Step[] }) => (
  <ol class="steps">
    {steps.map((step) => (
      <li key={step.id} data-tone={step.void ? "grey" : step.tone}>
        <div class="spread">
          <strong>
            {step.title} {step.void && <Badge tone="red">void</Badge>}
          </strong>
          <Meta items={[step.author, formatDateTime(step.at)]} />
        </div>
        {step.text && <p class="prose">{step.text}</p>}
        {step.void && <p class="muted">{step.void}</p>}
      </li>
    ))}
  </ol>
);
