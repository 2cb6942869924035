import { follow } from "./live.js";
import { morph } from "./morph.js";
import "./shortcuts.js";
import { steadily } from "./steady.js";
import { retellTimes } from "./times.js";

htmx.defineExtension("morph", {
  handleSwap(style, target, fresh) {
    if (style !== "morph") return false;
    steadily(() => {
      morph(target, fresh);
      retellTimes();
    });
    htmx.process(target);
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

document.addEventListener("keydown", ({ key }) => {
  const popover = key === "Escape" && document.querySelector(".menu[open], .confirm[open]");
  if (!popover) return;
  popover.open = false;
  popover.querySelector("summary").focus();
});

for (const log of document.querySelectorAll("[data-follow]")) log.scrollTop = log.scrollHeight;

retellTimes();
setInterval(retellTimes, 20_000);

const live = document.getElementById("live");
if (live) follow(live);
