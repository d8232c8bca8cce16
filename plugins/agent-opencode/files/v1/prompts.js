// @ts-check
// opencode accepts a prompt, then starts its provider and tools, and only then reports `busy`.

/** A plugin can add a prompt that starts no turn, so a pending prompt expires. */
const TURN_START_TIMEOUT_MS = 30_000;

/**
 * Returns a live set of the sessions that have a prompt whose turn has not started.
 * @param {import("./api.js").Api} api @param {() => void} onExpiry @returns {ReadonlySet<string>}
 */
export function trackPromptedSessions(api, onExpiry) {
  const sessionIDs = new Set();
  let lastPromptTime = Date.now();
  /** @type {NodeJS.Timeout | undefined} */
  let expiryTimer;
  api.event.on("message.updated", ({ properties: { info } }) => {
    // A prompt is updated again after its turn.
    if (info.role !== "user" || info.time.created <= lastPromptTime) return;
    lastPromptTime = info.time.created;
    sessionIDs.add(info.sessionID);
    clearTimeout(expiryTimer);
    expiryTimer = setTimeout(() => {
      sessionIDs.clear();
      onExpiry();
    }, TURN_START_TIMEOUT_MS).unref();
  });
  api.event.on("session.status", ({ properties }) => sessionIDs.delete(properties.sessionID));
  api.event.on("session.error", ({ properties }) => sessionIDs.delete(properties.sessionID));
  return sessionIDs;
}
