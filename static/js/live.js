// Keeps a page up to date from its socket, and says so when it cannot. The server either sends
// what has changed in the page's parts, or tells the page that it is its turn to fetch itself.

import { patched } from "./patches.js";
import { catchUp, redrawn } from "./steady.js";

const DISMISSED = 1000;
const SHORTEST_PAUSE_MS = 100;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 15_000;

/** `notice` names the socket, holds the htmx request, and shows while the page is not live. */
export function follow(notice) {
  const address = new URL(notice.dataset.socket, location.origin.replace("http", "ws"));
  address.searchParams.set("page", notice.getAttribute("hx-get"));
  const offer = document.getElementById("catch-up");
  let socket;
  let parts = [];
  let retryMs = FIRST_RETRY_MS;
  let stale = false;
  let busy = false;
  let startedAt = 0;

  function connect() {
    socket = new WebSocket(address);
    parts = [];
    // The server speaks once on connecting, so a page that reconnects redraws.
    socket.onmessage = ({ data }) => {
      if (data !== "changed") {
        parts = JSON.parse(data).map((steps, at) => (steps ? patched(parts[at] ?? [""], steps) : parts[at]));
      } else if (busy || document.hidden) {
        endTurn();
      }
      outdate();
    };
    socket.onclose = ({ code }) => {
      if (code === DISMISSED || retryMs > FIRST_RETRY_MS) notice.hidden = false;
      // Pages that lost the same server should not all come back at once.
      setTimeout(connect, retryMs * (1 + Math.random() / 2));
      retryMs = Math.min(retryMs * 2, LONGEST_RETRY_MS);
    };
  }

  function endTurn() {
    if (socket.readyState === WebSocket.OPEN) socket.send("fetched");
  }

  function outdate() {
    stale = true;
    redraw();
  }

  function redraw() {
    if (!stale || busy || document.hidden) return;
    [stale, busy, startedAt] = [false, true, performance.now()];
    if (!parts.length) return htmx.trigger(notice, "redraw");
    htmx.swap(notice, parts.flat().join("\n"), { swapStyle: "none" });
    const { value } = document.querySelector(".menu [name=csrfmiddlewaretoken]");
    for (const field of document.querySelectorAll("[name=csrfmiddlewaretoken]")) field.value = value;
    finish(true);
  }

  function finish(successful) {
    redrawn(offer);
    if (!successful) {
      notice.hidden = false;
      socket.close();
    } else if (socket.readyState === WebSocket.OPEN) {
      notice.hidden = true;
      retryMs = FIRST_RETRY_MS;
    }
    // The longer a page takes to draw, the less often it does.
    const pause = Math.max(SHORTEST_PAUSE_MS, 2 * (performance.now() - startedAt));
    setTimeout(() => {
      busy = false;
      redraw();
    }, Math.min(pause, LONGEST_RETRY_MS));
  }

  notice.addEventListener("htmx:afterRequest", ({ detail }) => {
    endTurn();
    finish(detail.successful);
  });

  catchUp(offer, outdate);
  document.addEventListener("visibilitychange", redraw);
  // By then htmx has read the page.
  addEventListener("load", connect);
}
