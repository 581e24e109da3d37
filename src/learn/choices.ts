import { printable } from "../text.ts";

export interface Choice {
  readonly value: string | number;
  readonly reason: string;
}

/** Each choice that `learn` made, by name, in the order that it made them. */
export type Plan = Readonly<Record<string, Choice>>;

/** Collects a plan. */
export class Choices {
  readonly plan: Record<string, Choice> = {};

  /** Gives `value` back. Without a reason, it was the user's. */
  set<T extends Choice["value"]>(name: string, value: T, reason = "It was given."): T {
    this.plan[name] = { value, reason };
    return value;
  }
}

/** A plan as text for a terminal. */
export function formatPlan(plan: Plan): string {
  const shown = (value: Choice["value"]): Choice["value"] =>
    typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(3)) : value;
  const lines = Object.entries(plan).map(([name, { value, reason }]) => `${name}: ${shown(value)}. ${reason}`);
  return lines.map(printable).join("\n");
}
