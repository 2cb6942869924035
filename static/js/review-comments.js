// Opens an editor at a line, at a point of an image, or on a whole file. An editor is a field of
// the review's form, and its name says where the comment belongs.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function commentOnLine(number) {
  const { side, line } = number.dataset;
  const row = number.closest(".line");
  if (!row.nextElementSibling?.matches(".notes")) row.after(newNotes());
  open(row.nextElementSibling, number, side, line, `${side === "old" ? "old line" : "line"} ${line}`);
}

/** Where an image was clicked, or without a click, where its cursor is. */
export function commentOnPoint(opener, click) {
  const canvas = opener.closest(".canvas");
  const box = opener.getBoundingClientRect();
  const point = click
    ? bounded((click.clientX - box.left) / box.width, (click.clientY - box.top) / box.height)
    : opener.point;
  const place = point.map((each) => each.toFixed(4)).join();
  const editor = open(fileNotes(opener), opener, canvas.dataset.side, place, describe(point));
  editor.pin ??= canvas.appendChild(document.createElement("span"));
  editor.pin.className = "draft-pin";
  put(editor.pin, point);
}

/** Gives each image a button that the arrow keys move over it. Returns whether there are any. */
export function offerCursors() {
  const canvases = document.querySelectorAll("[data-commenting] .canvas");
  for (const canvas of canvases) {
    const cursor = canvas.appendChild(document.createElement("button"));
    Object.assign(cursor, { type: "button", className: "point-cursor" });
    moveCursor(cursor, [0.5, 0.5]);
    cursor.addEventListener("keydown", (event) => {
      if (!ARROWS[event.key] || event.altKey || event.metaKey) return;
      event.preventDefault();
      const step = event.shiftKey ? 0.01 : 0.05;
      moveCursor(cursor, bounded(...cursor.point.map((at, axis) => at + step * ARROWS[event.key][axis])));
      cursor.scrollIntoView({ block: "nearest" });
    });
  }
  return canvases.length > 0;
}

export function commentOnFile(link) {
  const file = link.closest(".review-file");
  file.classList.add("opened");
  open(fileNotes(link), link, file.dataset.change === "deleted" ? "old" : "new", "", "the whole file");
}

/** Gives the focus back to where the editor was opened, and removes it if it is empty. */
export function leave(editor) {
  const file = editor.closest(".review-file");
  const number = editor.closest(".notes")?.previousElementSibling?.querySelector("a.number");
  (editor.opener ?? number ?? file ?? document.getElementById("id_comment")).focus({ preventScroll: true });
  if (editor.querySelector("textarea").value.trim()) return;
  const notes = editor.parentElement;
  editor.pin?.remove();
  editor.remove();
  if (notes.matches(".notes") && !notes.children.length) notes.remove();
}

function open(notes, opener, side, place, where) {
  const file = opener.closest(".review-file");
  const name = ["note", side, place, file.dataset[side], file.dataset.path].join(":");
  const known = document.getElementsByName(name)[0]?.closest(".editor");
  const editor = known ?? notes.appendChild(newEditor(name, where));
  if (opener.matches("a, button")) editor.opener = opener;
  editor.querySelector("textarea").focus();
  return editor;
}

function newEditor(name, where) {
  const editor = document.getElementById("new-comment").content.firstElementChild.cloneNode(true);
  editor.querySelector("textarea").name = name;
  editor.querySelector(".where").textContent = where;
  return editor;
}

function newNotes() {
  return Object.assign(document.createElement("div"), { className: "notes" });
}

function fileNotes(element) {
  return element.closest(".review-file").querySelector(".file-notes");
}

function moveCursor(cursor, point) {
  cursor.point = point;
  cursor.ariaLabel = `Comment on ${describe(point)}. The arrow keys move it.`;
  put(cursor, point);
}

function put(element, [x, y]) {
  Object.assign(element.style, { left: `${x * 100}%`, top: `${y * 100}%` });
}

function describe([x, y]) {
  return `the point ${Math.round(x * 100)}% across, ${Math.round(y * 100)}% down`;
}

function bounded(...fractions) {
  return fractions.map((each) => Math.min(Math.max(each, 0), 1));
}
