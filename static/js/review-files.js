// Finding one's way among a review's files: the tree, viewed marks, and moving by keyboard.

const files = [...document.querySelectorAll(".review-file")];
const links = new Map([...document.querySelectorAll(".review-tree a")].map((link) => [link.hash.slice(1), link]));

/** The one that has the focus if that is in sight, else the one at the top of the window. */
export function currentFile() {
  const focused = document.activeElement.closest(".review-file");
  return [focused, ...files].find((file) => file && isInSight(file));
}

export function followFiles() {
  let marked;
  const mark = () => {
    marked?.removeAttribute("aria-current");
    marked = links.get(currentFile()?.id);
    marked?.setAttribute("aria-current", "true");
  };
  addEventListener("scrollend", mark);
  document.addEventListener("focusin", mark);

  const filter = document.getElementById("file-filter");
  if (!filter) return;
  filter.hidden = files.length < 10;
  filter.addEventListener("input", () => {
    for (const link of links.values()) {
      const path = link.closest("details").firstElementChild.textContent + link.textContent;
      link.parentElement.hidden = !path.toLowerCase().includes(filter.value.toLowerCase());
    }
  });
}

export function markViewed(box) {
  const file = box.closest(".review-file");
  const progress = document.querySelector(".review-tree progress");
  links.get(file.id).toggleAttribute("data-viewed", box.checked);
  progress.value += box.checked ? 1 : -1;
  document.getElementById("viewed-count").textContent = progress.value;
  file.classList.remove("opened");
  // It may have folded away from under the reader.
  if (file.getBoundingClientRect().top < 0) file.scrollIntoView();
}

export function markVerdict(radio) {
  const mark = links.get(radio.closest(".review-file").id).querySelector("b");
  mark.textContent = mark.dataset.status = radio.value;
}

/** To the first line of the next run of changed lines, or to the next line with a note. */
export function stepChange(direction) {
  const isChanged = (line) => line?.matches(".line:has(> ins, > del)");
  const stops = [...document.querySelectorAll(".line:has(> ins, > del), .line:has(+ .notes)")]
    .filter((line) => !isChanged(line.previousElementSibling) || line.nextElementSibling?.matches(".notes"))
    .filter((line) => line.checkVisibility());
  const from = document.activeElement.closest(".line, .notes, .review-file") ?? currentFile();
  const side = direction > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const beyond = stops.filter((line) => from?.compareDocumentPosition(line) & side);
  const number = numberOf(beyond.at(direction > 0 ? 0 : -1));
  number?.focus({ preventScroll: true });
  number?.scrollIntoView({ block: "center" });
}

export function moveAmongLines(event) {
  const direction = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!direction || !event.target.matches(".viewer a.number")) return;
  const lines = [...event.target.closest(".lines").querySelectorAll(".line")];
  const next = numberOf(lines[lines.indexOf(event.target.closest(".line")) + direction]);
  if (!next) return;
  event.preventDefault();
  next.focus();
}

function numberOf(line) {
  return line && [...line.querySelectorAll("a.number")].at(-1);
}

function isInSight(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 40 && top < innerHeight;
}
