/** Every plant is drawn in a 64×64 viewBox, with the ground at y = 56. */
import type { JSX } from "preact";
import type { FarmStatus } from "../../workflows/farm/index.ts";

export type SessionCrop = FarmStatus["session_crops"][number];
type Genome = Extract<SessionCrop, { stage: "revealed" }>["genome"];

const GREEN = "#4c9a52";

const Picture = ({ children }: { children: JSX.Element | JSX.Element[] }) => (
  <svg viewBox="0 0 64 64" aria-hidden="true" stroke-linecap="round" stroke-linejoin="round">
    {children}
  </svg>
);

const SPROUT = (
  <g>
    <path d="M32 56V38" stroke={GREEN} stroke-width="3" />
    <path d="M32 42c-9 1-14-4-14-11 9-1 14 4 14 11zM32 38c0-9 6-13 15-12 0 8-6 13-15 12z" fill="#6cbf6a" />
  </g>
);

const RIPE = {
  wheat: (
    <g fill="#f0bf4c" stroke="#c8922a" stroke-width="1.2">
      {[-20, 0, 20].map((angle) => (
        <g key={angle} transform={`rotate(${angle} 32 58)`}>
          <path d="M32 56V14" stroke-width="2" />
          {[14, 21, 28].map((y) => (
            <path key={y} d={`M32 ${y + 6}c-5-1-6-4-6-8 4 1 6 4 6 8zc5-1 6-4 6-8-4 1-6 4-6 8z`} />
          ))}
          <ellipse cx="32" cy="11" rx="2.4" ry="5" />
        </g>
      ))}
    </g>
  ),
  carrot: (
    <g>
      <path d="M32 28V8M31 28 22 11M33 28l9-17" stroke={GREEN} stroke-width="5" />
      <path d="M22 31c0-7 20-7 20 0 0 9-6 22-10 28-4-6-10-19-10-28z" fill="#f08a32" />
      <path d="M24 36h7M34 43h5M28 49h4" stroke="#c5641a" stroke-width="1.6" />
    </g>
  ),
  tomato: (
    <g>
      <path d="M32 56V12M32 24l-11 4M32 34l12 3" stroke={GREEN} stroke-width="3" />
      <path d="M32 16c0-7 5-10 13-9-1 7-5 10-13 9zM32 46c-7 2-12 0-14-5 7-2 12 0 14 5z" fill="#6cbf6a" />
      {[
        [19, 32],
        [45, 43],
      ].map(([x, y]) => (
        <g key={x} transform={`translate(${x} ${y})`}>
          <circle r="9" fill="#e2483d" />
          <circle cx="-3" cy="-2" r="2" fill="#f7a199" />
          <path d="m-4-8 4 1 4-1M0-7v-3" stroke="#357a3c" stroke-width="2" fill="none" />
        </g>
      ))}
    </g>
  ),
};

/** `growth` ranges from 0 (planted) to 1 (ripe). */
export const CropArt = ({ crop, growth }: { crop: keyof typeof RIPE; growth: number }) => (
  <Picture>
    <g transform={`translate(32 56) scale(${growth >= 1 ? 1 : 0.55 + growth * 0.4}) translate(-32 -56)`}>
      {growth < 0.6 ? SPROUT : RIPE[crop]}
    </g>
  </Picture>
);

const LEAVES: Record<Genome["leaf_shape"], string> = {
  round: "M0 0c2-12 18-14 18-4S6 4 0 0z",
  spear: "M0 0c4-7 12-11 22-12-4 8-12 13-22 12z",
  heart: "M0 0c1-10 9-15 12-8 8 0 7 10-12 8z",
  frond: "M0 0l5-10 2 5 5-9 1 6 8-6-3 8 3 2-9 2 2 3z",
};

const FRUITS: Record<Genome["fruit_shape"], string> = {
  berry: "M-11 0a11 11 0 1 0 22 0 11 11 0 1 0-22 0z",
  bell: "M-13 10c4-4 1-21 13-21S9 6 13 10q-13 5-26 0z",
  star: "M0-14 5-5l9 1-6 7 1 10-9-4-9 4 1-10-6-7 9-1z",
  pod: "M0-15C12-8 12 6 0 13-12 6-12-8 0-15z",
};

const MARKINGS: Record<Genome["marking"], JSX.Element | null> = {
  plain: null,
  speckled: <path d="M-5-4h.1M4-5h.1M0 1h.1M-5 5h.1M5 4h.1" stroke="#fffc" stroke-width="2.6" />,
  striped: <path d="M-4-6v12M0-9v17M4-6v12" stroke="#fffa" stroke-width="1.5" />,
  haloed: <circle r="17" fill="none" stroke="#f0bf4c" stroke-width="1.5" stroke-dasharray="1 4" />,
};

export const GenomeArt = ({ genome }: { genome: Genome }) => (
  <Picture>
    <path d="M32 60V28" stroke={GREEN} stroke-width="3" />
    <path d={LEAVES[genome.leaf_shape]} transform="translate(32 50)" fill="#6cbf6a" />
    <path d={LEAVES[genome.leaf_shape]} transform="translate(32 54) scale(-1 1)" fill={GREEN} />
    <g transform="translate(32 20)">
      <path d={FRUITS[genome.fruit_shape]} fill={`hsl(${genome.hue} 70% 58%)`} />
      {MARKINGS[genome.marking]}
    </g>
  </Picture>
);

export const SeedArt = ({ hasSprouted }: { hasSprouted: boolean }) => (
  <Picture>
    {hasSprouted ? SPROUT : <g />}
    <ellipse cx="32" cy="52" rx="11" ry="8" fill="#a9784a" />
    <text x="32" y="56" text-anchor="middle" font-size="12" font-weight="700" fill="#fff">
      ?
    </text>
  </Picture>
);
