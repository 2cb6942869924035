import { follow } from "./live.js";
import { morph } from "./morph.js";
import { retellTimes } from "./times.js";

htmx.defineExtension("morph", {
  handleSwap(style, target, fresh) {
    if (style !== "morph") return false;
    morph(target, fresh);
    htmx.process(target);
    retellTimes();
    return true;
  },
});

// A live update never removes a form that someone has typed in.
document.addEventListener("input", ({ target }) => target.form?.setAttribute("data-edited", ""));

document.addEventListener("submit", (event) => {
  if (event.submitter?.value === "stay") event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  for (const popover of document.querySelectorAll(".menu[open], .confirm[open]")) {
    if (!popover.contains(target)) popover.open = false;
  }
});

for (const log of document.querySelectorAll("[data-follow]")) log.scrollTop = log.scrollHeight;

retellTimes();
setInterval(retellTimes, 20_000);

const live = document.getElementById("live");
if (live) follow(live);
