/** Rows as aligned text: the first column to the left and the others to the right. */
export function aligned(rows: readonly (readonly string[])[]): string {
  const widths = rows[0].map((_, i) => Math.max(...rows.map((row) => row[i].length)));
  return rows
    .map((row) => row.map((cell, i) => (i ? cell.padStart(widths[i]) : cell.padEnd(widths[i]))).join("  "))
    .join("\n");
}

export function percent(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}

/** Prints one row of a Markdown table, as soon as it is known. */
export function printRow(cells: readonly string[]): void {
  console.log(`| ${cells.join(" | ")} |`);
}

export function printHeading(cells: readonly string[]): void {
  printRow(cells);
  printRow(cells.map(() => "---"));
}
