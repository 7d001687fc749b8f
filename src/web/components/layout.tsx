import type { ComponentChildren, FunctionComponent } from "preact";
import type { Params } from "../route.ts";

export interface Page {
  path: string;
  title: string;
  /** A stroked SVG path in a 20×20 viewBox. */
  icon: string;
  /** Receives the URL hash parameters as props. */
  View: FunctionComponent<Params>;
}

/** The values of the `data-tone` colour attribute. */
export type Tone = "accent" | "blue" | "green" | "amber" | "violet" | "pink" | "red" | "grey";

interface TitledProps {
  title: string;
  description?: string | undefined;
  children?: ComponentChildren;
}

/** `children` are the controls for the content below the heading. */
export function Heading({ title, description, children, level = 1 }: TitledProps & { level?: 1 | 2 }) {
  const Title = `h${level}` as const;
  return (
    <div class="heading">
      <div>
        <Title>{title}</Title>
        <p class="muted">{description}</p>
      </div>
      <div class="row">{children}</div>
    </div>
  );
}

export const Card = ({ title, description, children }: TitledProps) => (
  <section class="card" aria-label={title}>
    <div class="card-head">
      <h2>{title}</h2>
      <span class="muted">{description}</span>
    </div>
    {children}
  </section>
);

/** A titled section of a drawer. */
export const Section = ({ title, children }: TitledProps) => (
  <section class="section" aria-label={title}>
    <h3>{title}</h3>
    {children}
  </section>
);

export const Badge = ({ tone = "grey", children }: { tone?: Tone; children: ComponentChildren }) => (
  <span class="badge" data-tone={tone}>
    {children}
  </span>
);

/** Renders metadata items on one line, skipping falsy items. */
export const Meta = ({ items }: { items: ComponentChildren[] }) => (
  <span class="meta">{items.map((item, index) => item && <span key={index}>{item}</span>)}</span>
);

export const Stats = ({ items }: { items: { label: string; value: string; description?: string }[] }) => (
  <dl class="stats">
    {items.map(({ label, value, description }) => (
      <div key={label}>
        <dt>{label}</dt>
        <dd class="stat">{value}</dd>
        {description && <dd class="muted">{description}</dd>}
      </div>
    ))}
  </dl>
);

export const DefinitionList = ({ entries }: { entries: Record<string, ComponentChildren> }) => (
  <dl class="facts">
    {Object.entries(entries).map(
      ([label, value]) =>
        value && (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);

/** The first column labels the row. The other columns are right-aligned values. */
export function Table<Row>(props: { rows: Row[]; columns: Record<string, (row: Row) => ComponentChildren> }) {
  const columns = Object.entries(props.columns);
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {columns.map(([name]) => (
              <th key={name} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {props.rows.map((row, index) => (
            <tr key={index}>
              {columns.map(([name, renderCell]) => (
                <td key={name}>{renderCell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
