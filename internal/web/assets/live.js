// Tells the page when to load again.

/** Counts, mutes and heartbeats change with no change of state. */
const pollMilliseconds = 5000;

/**
 * Calls changed whenever what the page shows may be out of date. A hidden tab
 * lets go of its stream, since a browser has only six connections to a host.
 * @param {() => void} changed
 * @param {(connected: boolean) => void} report
 */
export function follow(changed, report) {
  /** @type {EventSource | undefined} */
  let source;

  function connect() {
    source?.close();
    if (document.hidden) return;
    source = new EventSource("api/v1/stream?events=state");
    source.addEventListener("state", changed);
    source.addEventListener("error", () => report(false));
    source.addEventListener("open", () => {
      report(true);
      changed();
    });
  }

  document.addEventListener("visibilitychange", connect);
  setInterval(() => {
    if (document.hidden) return;
    // After a refusal, an EventSource does not try again by itself.
    if (source?.readyState === EventSource.CLOSED) connect();
    changed();
  }, pollMilliseconds);
  connect();
}
