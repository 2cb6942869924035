// The other half of runs/live/patches.py.

/** Each step is a new line, or the start and the end of some of the old `lines`. */
export function patched(lines, steps) {
  return steps.flatMap((step) => (typeof step === "string" ? step : lines.slice(...step)));
}
