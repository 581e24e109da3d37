/** Okabe and Ito's colours, which stay apart under colour blindness. Grey takes the place of their black. */
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#999999"];

/** The side of the square that a hatching repeats. */
export const TILE = 8;
const HATCHINGS = ["", "M-2 2l4-4M0 8l8-8M6 10l4-4", "M0 4h8", "M3 4h2", "M-2 6l4 4M0 0l8 8M6-2l4 4", "M0 4h8M4 0v8"];

export interface Paint {
  readonly colour: string;
  /** An SVG path in a tile, or "" for a plain colour, and the colour of its stroke. */
  readonly hatching: string;
  readonly stroke: string;
}

/** No more colours can be told apart, so further classes repeat them under a hatching. The first 48 all differ. */
export function paintOf(index: number): Paint {
  const colour = COLOURS[index % COLOURS.length];
  const hatching = HATCHINGS[Math.floor(index / COLOURS.length) % HATCHINGS.length];
  return { colour, hatching, stroke: colour === COLOURS[0] ? "#ffffff" : "#1f2430" };
}
