// Opens an editor at a line, at a point of an image, or on a whole file. An editor is a field of
// the review's form, and its name says where the comment belongs.

export function commentOnLine(number) {
  const { side, line } = number.dataset;
  const row = number.closest(".line");
  if (!row.nextElementSibling?.matches(".notes")) row.after(newNotes());
  open(row.nextElementSibling, number, side, line, `${side === "old" ? "old line" : "line"} ${line}`);
}

export function commentOnPoint(image, { clientX, clientY }) {
  const canvas = image.closest(".canvas");
  const box = image.getBoundingClientRect();
  const x = fraction(clientX - box.left, box.width);
  const y = fraction(clientY - box.top, box.height);
  const where = `the point ${Math.round(x * 100)}% across, ${Math.round(y * 100)}% down`;
  const editor = open(fileNotes(image), image, canvas.dataset.side, `${x},${y}`, where);
  editor.pin ??= canvas.appendChild(document.createElement("span"));
  editor.pin.className = "draft-pin";
  Object.assign(editor.pin.style, { left: `${x * 100}%`, top: `${y * 100}%` });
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
  if (opener.matches("a")) editor.opener = opener;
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

function fraction(offset, length) {
  return Math.min(Math.max(offset / length, 0), 1).toFixed(4);
}
