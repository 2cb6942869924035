// Keeps relative times true, and tells the exact time in the reader's own zone.

const UNITS = { year: 31_536_000, month: 2_592_000, week: 604_800, day: 86_400, hour: 3600, minute: 60 };
const relative = new Intl.RelativeTimeFormat("en");
const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

export function retellTimes() {
  for (const time of document.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const words = inWords((moment - Date.now()) / 1000);
    if (time.textContent !== words) time.textContent = words;
    time.title = exact.format(moment);
  }
}

function inWords(seconds) {
  for (const [unit, length] of Object.entries(UNITS)) {
    if (Math.abs(seconds) >= length) return relative.format(Math.trunc(seconds / length), unit);
  }
  // A few seconds ahead is only two clocks that disagree.
  return seconds > 10 ? "in under a minute" : "just now";
}
