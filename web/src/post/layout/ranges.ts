/** A set of whole numbers as it stands in an address: `0-59,70`. */

export function spellRanges(numbers: Iterable<number>): string {
  const runs: [number, number][] = [];
  for (const number of [...numbers].sort((a, b) => a - b)) {
    const open = runs.at(-1);
    if (open?.[1] === number - 1) open[1] = number;
    else runs.push([number, number]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");
}

export function inRanges(ranges: string): (number: number) => boolean {
  const runs = [...ranges.matchAll(/(\d+)(?:-(\d+))?/g)].map(([, first, last]) => [+first, +(last ?? first)]);
  return (number) => runs.some(([first, last]) => first <= number && number <= last);
}
