// The review page. All that it does can also be done without it, by buttons and links.

import { commentOnFile, commentOnLine, commentOnPoint, leave, offerCursors } from "./review-comments.js";
import { Draft } from "./review-draft.js";
import { currentFile, followFiles, markVerdict, markViewed, moveAmongLines, stepChange } from "./review-files.js";
import { shortcut } from "./shortcuts.js";

const form = document.getElementById("answer");

followFiles();
shortcut(".", "Next change or comment", () => stepChange(1));
shortcut(",", "Previous change or comment", () => stepChange(-1));
document.addEventListener("keydown", moveAmongLines);
if (form) write(new Draft(form, document.getElementById("saved")));

function write(draft) {
  document.addEventListener("input", ({ target }) => {
    if (target.form !== form) return;
    draft.edit(target);
    if (target.matches(".viewed input")) markViewed(target);
    if (target.matches(".file-verdict input")) markVerdict(target);
    summarise();
  });

  document.addEventListener("click", (event) => {
    const { target } = event;
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (target.matches("[data-commenting] a.number")) commentOnLine(target);
    else if (target.matches("[data-commenting] .canvas > img")) commentOnPoint(target, event);
    else if (target.matches(".point-cursor")) commentOnPoint(target);
    else if (target.matches(".comment-on-file")) commentOnFile(target);
    else return;
    event.preventDefault();
  });

  document.addEventListener("keydown", ({ target, key, isComposing }) => {
    const editor = key === "Escape" && !isComposing && target.closest(".editor");
    if (editor) leave(editor);
  });

  let stage = "writing";
  form.addEventListener("submit", async (event) => {
    if (stage === "posting") return;
    event.preventDefault();
    const button = event.submitter;
    const editor = button.closest(".editor");
    if (button.name === "delete") {
      const text = editor.querySelector("textarea");
      text.value = "";
      text.dispatchEvent(new Event("input", { bubbles: true }));
    }
    if (editor) leave(editor);
    if (editor || button.value === "save") return draft.save();
    if (stage === "saving") return;

    // A post that fails would replace the page with an error, so first see that the server answers.
    stage = "saving";
    draft.edit(form.elements.shown);
    if (await draft.save()) {
      stage = "posting";
      form.requestSubmit(button.isConnected ? button : null);
    }
    stage = "writing";
  });

  addEventListener("online", () => draft.save());
  document.addEventListener("visibilitychange", () => draft.save());
  // The page was drawn without what this browser had yet to send.
  if (!draft.isSaved) draft.save().then((saved) => saved && location.replace(location.href.split("#")[0]));

  shortcut("v", "Mark the file as viewed, and go on", () => {
    const box = currentFile()?.querySelector(".viewed input");
    box?.click();
    if (box?.checked) focusNext(box.closest(".review-file"));
  });
  shortcut("c", "Comment on the line, the point or the file", () => {
    const place = document.activeElement.closest("a.number, .point-cursor");
    (place ?? currentFile()?.querySelector(".comment-on-file"))?.click();
  });
  if (offerCursors()) {
    shortcut("p", "Choose a point of the image", () => {
      currentFile()?.querySelector('.modes [value="beside"]')?.click();
      [...(currentFile()?.querySelectorAll(".point-cursor") ?? [])].at(-1)?.focus();
    });
  }
  shortcut("f", "Go to the verdict form", () => form.elements.comment.focus());
  if (document.querySelector(".file-verdict")) {
    shortcut("a", "Mark the file GREEN, and go on", () => judge("GREEN", focusNext));
    shortcut("x", "Mark the file RED, and say why", () => {
      judge("RED", (file) => file.querySelector(".comment-on-file").click());
    });
  }
  summarise();
}

function judge(verdict, then) {
  const choice = currentFile()?.querySelector(`.file-verdict [value="${verdict}"]`);
  choice?.click();
  if (choice) then(choice.closest(".review-file"));
}

function focusNext(file) {
  const next = file.nextElementSibling?.closest(".review-file") ?? file;
  next.focus({ preventScroll: true });
  next.scrollIntoView();
}

/** Says what Submit would send. */
function summarise() {
  const texts = [...document.querySelectorAll(".editor textarea")];
  const comments = texts.filter((each) => each.value.trim()).length;
  const told = document.getElementById("comment-count");
  if (comments) told.textContent = `With ${comments} comment${comments === 1 ? "" : "s"} on files.`;
  else told.textContent = "Click a line’s number or an image to comment.";

  const tally = document.getElementById("tally");
  if (!tally) return;
  const chosen = (verdict) => document.querySelectorAll(`.file-verdict [value="${verdict}"]:checked`).length;
  const counts = { GREEN: Number(tally.dataset.green) + chosen("GREEN"), RED: Number(tally.dataset.red) + chosen("RED") };
  const rest = form.elements.verdict.value;
  if (rest) counts[rest] += Number(tally.dataset.here) - chosen("GREEN") - chosen("RED");
  counts["left waiting"] = Number(tally.dataset.files) - counts.GREEN - counts.RED;
  const parts = Object.entries(counts).filter(([, count]) => count);
  const words = ([name, count]) => `${count} file${count === 1 ? "" : "s"} ${name}`;
  tally.textContent = `${parts.map(words).join(", ")}.`;
}
