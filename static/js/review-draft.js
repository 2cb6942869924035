// Saves a review as it is written. Each edit waits in localStorage until the server has it, and
// only edits are sent, so neither a lost connection nor a second tab loses anything.

const PAUSE_MS = 500;
const RETRY_MS = 5000;
const PATIENCE_MS = 15_000;
const FINAL_REFUSALS = [409, 413, 422];
const KEPT_HERE = "Your edits are kept in this browser.";

export class Draft {
  #timer;
  #sending = Promise.resolve();

  constructor(form, status) {
    this.form = form;
    this.status = status;
  }

  /** The form's controls go together, because an unticked one sends nothing. Its comment need not. */
  edit(control) {
    if (this.form.contains(control) && control.name !== "comment") {
      const own = new Set([...this.form.querySelectorAll("[name]")].map((each) => each.name));
      own.delete("csrfmiddlewaretoken");
      own.delete("comment");
      this.#keep("form", [...new FormData(this.form)].filter(([name]) => own.has(name)));
    } else {
      const unticked = control.type === "checkbox" && !control.checked;
      this.#keep(control.name, [[control.name, unticked ? "" : control.value]]);
    }
  }

  get isSaved() {
    return Object.keys(this.#unsent).length === 0;
  }

  /** Resolves to whether the server answered for every edit. One request is sent at a time. */
  save() {
    clearTimeout(this.#timer);
    this.#sending = this.#sending.then(() => this.isSaved || this.#send());
    return this.#sending;
  }

  tell(text, isProblem = false) {
    this.status.textContent = text;
    this.status.classList.toggle("unsaved", isProblem);
  }

  get #unsent() {
    return JSON.parse(localStorage.getItem(this.form.dataset.draft) ?? "{}");
  }

  set #unsent(edits) {
    if (Object.keys(edits).length) localStorage.setItem(this.form.dataset.draft, JSON.stringify(edits));
    else localStorage.removeItem(this.form.dataset.draft);
  }

  #keep(name, entries) {
    this.#unsent = { ...this.#unsent, [name]: entries };
    if (!this.status.matches(".unsaved")) this.tell("Saving…");
    this.#saveIn(PAUSE_MS);
  }

  #saveIn(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.save(), delay);
  }

  async #send() {
    const sent = this.#unsent;
    const response = await fetch(this.form.dataset.saveTo, {
      method: "POST",
      body: new URLSearchParams(Object.values(sent).flat()),
      headers: { "X-CSRFToken": this.form.elements.csrfmiddlewaretoken.value },
      redirect: "manual",
      signal: AbortSignal.timeout(PATIENCE_MS),
    }).catch(() => null);

    if (!response?.ok && !FINAL_REFUSALS.includes(response?.status)) {
      const loggedOut = response?.type === "opaqueredirect" || response?.status === 403;
      const cause = loggedOut ? "reload the page, and log in if it asks" : "the server cannot be reached";
      this.tell(`Not saved: ${cause}. ${KEPT_HERE}`, true);
      this.#saveIn(RETRY_MS);
      return false;
    }
    const editedSince = ([name, entries]) => JSON.stringify(entries) !== JSON.stringify(sent[name]);
    this.#unsent = Object.fromEntries(Object.entries(this.#unsent).filter(editedSince));
    if (!response.ok) this.tell(`Not saved: ${await response.text()}`, true);
    else if (this.isSaved) this.tell("Draft saved. Only you can see it.");
    return true;
  }
}
