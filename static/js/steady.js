// Keeps what someone is about to click where it is, while the page changes around it.

const TARGETS = "a, button, summary, label, input, select, textarea, [data-steady] > *";
const touchOnly = matchMedia("(hover: none)");

let pointer = null;
let released = false;

/** Whether a list's rows have to keep their places. A finger gives no warning of its aim. */
export function isHeld(node) {
  if (released || !node.matches?.("[data-steady]")) return false;
  return touchOnly.matches || node.matches(":hover, :has(:focus-visible)");
}

/** Makes `change`, and scrolls by as much as that moved the thing pointed at or typed in. */
export function steadily(change) {
  const pointedAt = pointer && document.elementFromPoint(pointer.x, pointer.y)?.closest(TARGETS);
  const aim = pointedAt ?? document.querySelector("main :focus-visible");
  const before = aim?.getBoundingClientRect().top;
  change();
  if (!aim?.isConnected || !aim.getClientRects().length) return;
  const drift = () => Math.round(aim.getBoundingClientRect().top - before);
  if (!drift()) return;
  scrollBy(0, drift());
  // At either end of the page there is nowhere to scroll to, so make room.
  const main = document.querySelector("main");
  if (drift() > 0) {
    document.body.style.minHeight = `${scrollY + innerHeight + drift()}px`;
    scrollBy(0, drift());
  } else if (drift() < 0) {
    main.style.marginTop = `${(parseFloat(main.style.marginTop) || 0) - drift()}px`;
  }
}

const outOfOrder = () => [...document.querySelectorAll("[data-out-of-order]")];

export function redrawn(offer) {
  released = false;
  offer.hidden = !outOfOrder().length;
}

/** `offer` shows while a list is out of order. `redraw` applies the newest page again. */
export function catchUp(offer, redraw) {
  const look = () => {
    if (outOfOrder().some((list) => !isHeld(list))) redraw();
  };
  offer.addEventListener("click", () => {
    released = true;
    redraw();
  });
  document.addEventListener("pointerout", () => requestAnimationFrame(look));
  document.addEventListener("focusout", () => requestAnimationFrame(look));
}

document.addEventListener("pointermove", ({ clientX: x, clientY: y }) => (pointer = { x, y }));
document.addEventListener("keydown", () => (pointer = null));
document.documentElement.addEventListener("pointerleave", () => {
  pointer = null;
  document.querySelector("main").style.marginTop = "";
});
