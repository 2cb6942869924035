// Makes a part of the page match a fresh copy while keeping its nodes, and so focus, scroll,
// open folds and selected text. An element with an id is matched by it, and any other by place.

import { isHeld } from "./steady.js";

export function morph(current, fresh) {
  const focused = document.activeElement;
  update(current, fresh);
  // Moving an element among its siblings takes the focus from it.
  if (focused !== document.activeElement && focused?.isConnected) {
    focused.focus({ preventScroll: true });
  }
}

function update(current, fresh) {
  if (!isElement(current)) {
    updateText(current, fresh.data);
  } else if (!current.matches("form")) {
    const following = current.matches("[data-follow]") && isAtEnd(current);
    updateAttributes(current, fresh);
    if (isHeld(current)) updateInPlace(current, fresh);
    else updateChildren(current, fresh);
    if (following) current.scrollTop = current.scrollHeight;
  }
}

function updateText(node, text) {
  if (text === node.data) return;
  if (text.startsWith(node.data)) node.appendData(text.slice(node.length));
  else node.data = text;
}

function updateAttributes(current, fresh) {
  for (const name of new Set([...current.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === current.getAttribute(name)) continue;
    if (value === null) current.removeAttribute(name);
    else current.setAttribute(name, value);
  }
}

/** Text is matched only where it stands: to move an element for its sake would end a hover. */
function updateChildren(parent, fresh) {
  const unmatched = [...parent.children];
  const pairs = [...fresh.childNodes].map((node) => {
    const at = unmatched.findIndex((old) => old.nodeName === node.nodeName && old.id === node.id);
    return [at < 0 ? null : unmatched.splice(at, 1)[0], node];
  });
  unmatched.forEach(retire);
  let next = parent.firstChild;
  const advance = (isDone) => {
    while (next && !isDone()) {
      const passed = next;
      next = next.nextSibling;
      if (!isElement(passed)) passed.remove();
    }
  };
  for (const [element, node] of pairs) {
    advance(() => !unmatched.includes(next) && (isElement(next) || !element));
    const old = !isElement(node) && next?.nodeName === node.nodeName ? next : element;
    if (old && old === next) next = next.nextSibling;
    else parent.insertBefore(old ?? node, next);
    if (old) update(old, node);
  }
  advance(() => false);
}

function isElement(node) {
  return node.nodeType === Node.ELEMENT_NODE;
}

/** No row changes its place: those that have left are struck out, and new ones come last. */
function updateInPlace(list, fresh) {
  const order = (parent) => [...parent.children].map((row) => row.id).join();
  const wanted = order(fresh);
  const rows = new Map([...fresh.children].map((row) => [row.id, row]));
  for (const old of list.children) {
    if (rows.has(old.id)) update(old, rows.get(old.id));
    else old.setAttribute("data-gone", "");
    rows.delete(old.id);
  }
  list.append(...rows.values());
  list.toggleAttribute("data-out-of-order", order(list) !== wanted);
}

/** What was typed or is pointed at stays, but nothing around it that might no longer be true. */
function retire(node) {
  if (node.matches?.("[data-edited], summary:has(~ [data-edited])")) return;
  const inside = [...(node.querySelectorAll?.("[data-edited], [data-steady]") ?? [])];
  if (isHeld(node)) updateInPlace(node, node.cloneNode());
  else if (!inside.some((each) => each.matches("[data-edited]") || isHeld(each))) node.remove();
  else [...node.childNodes].forEach(retire);
}

function isAtEnd(box) {
  return box.scrollHeight - box.scrollTop - box.clientHeight < 8;
}
