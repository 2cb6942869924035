// Redraws a page when its socket says that something changed, and says so when it cannot.

import { catchUp } from "./steady.js";

const SHORTEST_PAUSE_MS = 100;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 15_000;

/** `notice` names the socket, holds the htmx request, and shows while the page is not live. */
export function follow(notice) {
  const address = new URL(notice.dataset.socket, location.origin.replace("http", "ws"));
  let socket;
  let retryMs = FIRST_RETRY_MS;
  let stale = false;
  let busy = false;
  let startedAt = 0;

  function connect() {
    socket = new WebSocket(address);
    // The server speaks once on connecting, so a page that reconnects redraws.
    socket.onmessage = outdate;
    socket.onclose = () => {
      if (retryMs > FIRST_RETRY_MS) notice.hidden = false;
      setTimeout(connect, retryMs);
      retryMs = Math.min(retryMs * 2, LONGEST_RETRY_MS);
    };
  }

  function outdate() {
    stale = true;
    redraw();
  }

  function redraw() {
    if (!stale || busy || document.hidden) return;
    [stale, busy, startedAt] = [false, true, performance.now()];
    htmx.trigger(notice, "redraw");
  }

  notice.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (!detail.successful) {
      notice.hidden = false;
      socket.close();
    } else if (socket.readyState === WebSocket.OPEN) {
      notice.hidden = true;
      retryMs = FIRST_RETRY_MS;
    }
    // The longer a page takes to draw, the less often it asks.
    const pause = Math.max(SHORTEST_PAUSE_MS, 2 * (performance.now() - startedAt));
    setTimeout(() => {
      busy = false;
      redraw();
    }, Math.min(pause, LONGEST_RETRY_MS));
  });

  catchUp(document.getElementById("catch-up"), outdate);
  document.addEventListener("visibilitychange", redraw);
  // By then htmx has read the page.
  addEventListener("load", connect);
}
