/** Sets of whole numbers as runs, which an address writes like `0-59,70`. */

/** Each run of consecutive numbers, as [first, last]. */
export function runsOf(numbers: Iterable<number>): [number, number][] {
  const runs: [number, number][] = [];
  for (const number of [...numbers].sort((a, b) => a - b)) {
    const open = runs.at(-1);
    if (open?.[1] === number - 1) open[1] = number;
    else runs.push([number, number]);
  }
  return runs;
}

export function formatRanges(numbers: Iterable<number>): string {
  return runsOf(numbers)
    .map(([first, last]) => (first === last ? first : `${first}-${last}`))
    .join(",");
}

export function inRanges(ranges: string): (number: number) => boolean {
  const runs = [...ranges.matchAll(/(\d+)(?:-(\d+))?/g)].map(([, first, last]) => [+first, +(last ?? first)]);
  return (number) => runs.some(([first, last]) => first <= number && number <= last);
}
