// Keyboard shortcuts. None fires while someone types, and each can be found by pressing "?".
//
// In a template:  <a data-key="g q" data-key-label="Queue">  is clicked, or focused if it is an input.
// In a script:    shortcut("v", "Mark as viewed", () => …)
// "j" and "k" step through the elements marked data-step.

const SEQUENCE_MS = 1500;
const SWITCHED_OFF = "artifactize.shortcuts.off";
const TYPED_IN = "textarea, select, input:not([type=checkbox], [type=radio], [type=range])";

const scripted = new Map();
let begun = { key: "", at: 0 };

export function shortcut(keys, label, act) {
  scripted.set(keys, { label, act });
}

/** A page's own come after the general ones, and so replace them. */
function available() {
  const found = new Map();
  if (steps().length) {
    found.set("j", { label: "Next", act: () => step(1) });
    found.set("k", { label: "Previous", act: () => step(-1) });
  }
  for (const element of document.querySelectorAll("[data-key]:not(:disabled)")) {
    if (!isShown(element)) continue;
    const label = element.dataset.keyLabel ?? element.ariaLabel ?? element.textContent.trim();
    found.set(element.dataset.key, { label, act: () => use(element) });
  }
  return new Map([...found, ...scripted, ["?", { label: "These shortcuts", act: explain }]]);
}

function use(element) {
  element.focus();
  if (!element.matches(TYPED_IN)) element.click();
}

function isShown(element) {
  return element.getClientRects().length > 0;
}

function steps() {
  return [...document.querySelectorAll("[data-step]")].filter(isShown);
}

function step(direction) {
  const all = steps();
  const at = all.findLastIndex((each) => each.contains(document.activeElement));
  const firstInView = all.find((each) => each.getBoundingClientRect().bottom > 0);
  const next = at < 0 ? firstInView : all[at + direction];
  const focusable = "a[href], summary, button, [tabindex]";
  const target = next?.matches(focusable) ? next : next?.querySelector(focusable);
  target?.focus();
}

function explain() {
  const dialog = document.getElementById("shortcuts");
  const list = dialog.querySelector("dl");
  list.replaceChildren();
  for (const [keys, { label }] of available()) {
    const term = list.appendChild(document.createElement("dt"));
    for (const key of keys.split(" ")) term.appendChild(document.createElement("kbd")).append(key);
    list.appendChild(document.createElement("dd")).append(label);
  }
  const enabled = dialog.querySelector("input");
  enabled.checked = !localStorage.getItem(SWITCHED_OFF);
  enabled.onchange = () => localStorage.setItem(SWITCHED_OFF, enabled.checked ? "" : "yes");
  dialog.showModal();
}

document.addEventListener("keydown", (event) => {
  const { target, key, timeStamp } = event;
  const typing = event.isComposing || target.isContentEditable || target.matches?.(TYPED_IN);
  const chord = event.ctrlKey || event.metaKey || event.altKey;
  if (typing || chord || key.length > 1 || event.defaultPrevented) return;
  if (document.querySelector("dialog:modal") || localStorage.getItem(SWITCHED_OFF)) return;

  const keys = begun.key && timeStamp - begun.at < SEQUENCE_MS ? `${begun.key} ${key}` : key;
  const shortcuts = available();
  const begins = [...shortcuts.keys()].some((each) => each.startsWith(`${keys} `));
  begun = { key: begins ? keys : "", at: timeStamp };
  // A key that is held down steps on, but presses nothing twice.
  if (!shortcuts.has(keys) || (event.repeat && !"jk".includes(keys))) return;
  event.preventDefault();
  shortcuts.get(keys).act();
});

for (const button of document.querySelectorAll("[data-explains-shortcuts]")) {
  button.hidden = false;
  button.addEventListener("click", explain);
}
