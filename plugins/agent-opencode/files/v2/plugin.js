// @ts-check
// Reports the state of the session that opencode 2 shows, in OSC 7501.
//
// These reports replace opencode's own, which never say how a turn ended, and which cover every
// session tab, including those that other panes are using.

import { Conversation } from "./conversation.js";

/** @typedef {import("./api.js").Api} Api */
/** @typedef {import("./api.js").Status} Status */

const MAX_MESSAGE_LENGTH = 256;
/** The first prompt after `/undo` commits the revert, which hides that prompt until it starts. */
const REVERT_GRACE_PERIOD_MS = 5000;
/** @type {Status} */
const PROMPT_REJECTED = { state: "error", message: "the prompt started no turn" };
/** A response is incomplete until its tools have run, but its text may explain their dialog. */
const REFRESH_EVENTS = new Set([
  "session.step.ended",
  "session.step.failed",
  "session.compaction.ended",
  "permission.asked",
  "form.created",
]);

/** opencode's renderer rejects a message that is too long or has control characters.
 * @param {string} text */
const formatMessage = (text) => text.slice(0, MAX_MESSAGE_LENGTH).replaceAll(/\p{Cc}/gu, " ");

/** Starts reporting, and returns the function that stops it. @param {Api} api */
export function startReporting(api) {
  const { renderer, data, ui } = api;
  const { session } = data;
  const setProgramStatus = renderer.setProgramStatus.bind(renderer);
  let isStopped = false;
  let isLoaded = false;
  let hasJustReverted = false;
  let conversation = new Conversation(api, undefined, updateStatus);
  /** The status for when the session is idle. `idle` after a turn means an interrupt.
   * @type {Status} */
  let idleStatus = { state: "idle" };
  let reportedJson = "";

  /** Returns the dialog that `rootID` or a subagent shows.
   * @param {string} rootID @returns {Status | undefined} */
  function findDialog(rootID) {
    for (const id of new Set([rootID, ...session.family(rootID)])) {
      const request = session.permission.list(id)?.[0];
      const form = session.form.list(id)?.[0];
      if (request) {
        const message = `approve ${request.action} ${request.resources.join(" ")}`;
        return { state: "blocked", kind: "permission", message };
      }
      if (form) {
        const message = form.fields[0]?.description ?? form.title;
        return { state: "blocked", kind: "question", message };
      }
    }
    return undefined;
  }

  /** @param {string} id */
  const isBusy = (id) =>
    session.status(id) === "running" ||
    (hasJustReverted && idleStatus === PROMPT_REJECTED) ||
    session.pending.list(id).some((item) => item.type !== "synthetic");

  /** Returns `undefined` if the status is not known yet. @returns {Status | undefined} */
  function computeStatus() {
    const { id } = conversation;
    const dialog = id ? findDialog(id) : undefined;
    if (id && !dialog && isBusy(id)) {
      // A prompt is shown as pending before the server has accepted it.
      idleStatus = session.status(id) === "running" ? { state: "idle" } : PROMPT_REJECTED;
      return { state: "working" };
    }
    // A caller that waits for the turn's end reads the reply next, so upload that first.
    if (conversation.isPending) return undefined;
    if (dialog) return dialog;
    const { type, sessionID } = ui.router.current();
    if (api.keymap.mode.current() === "modal" || (type !== "home" && sessionID !== id)) {
      return { state: "blocked", message: "its input box is not in use" };
    }
    return isLoaded ? idleStatus : undefined;
  }

  function updateStatus() {
    if (isStopped) return;
    const { type, sessionID } = ui.router.current();
    // During a resume, the route names a session that is not loaded yet.
    if (sessionID && !session.get(sessionID)) return;
    const rootID = sessionID && session.root(sessionID);
    if ((rootID || type === "home") && rootID !== conversation.id) {
      conversation.close();
      conversation = new Conversation(api, rootID, updateStatus);
      idleStatus = { state: "idle" };
    }
    // The input box is drawn, and ignores Enter, before the agents and the models have loaded.
    if (!isLoaded && ui.model.current() && data.location.agent.list(api.location)?.length) {
      isLoaded = true;
      // The responses that were loaded earlier lack their context limits.
      if (conversation.id) conversation.refreshSession(conversation.id);
    }
    const status = computeStatus();
    if (!status || JSON.stringify(status) === reportedJson) return;
    const message = status.message && formatMessage(status.message);
    if (setProgramStatus({ ...status, message, app: "opencode" })) {
      reportedJson = JSON.stringify(status);
    }
  }

  /** @param {string} firstRemovedID */
  function handleRevert(firstRemovedID) {
    conversation.removeReplies((id) => id >= firstRemovedID);
    hasJustReverted = true;
    setTimeout(() => {
      hasJustReverted = false;
      updateStatus();
    }, REVERT_GRACE_PERIOD_MS);
  }

  /** @param {{ details: import("./api.js").Event }} event */
  function handleEvent({ details: { type, data: properties } }) {
    const sessionID = properties.sessionID ?? properties.form?.sessionID;
    if (!sessionID || session.root(sessionID) !== conversation.id) return;
    if (REFRESH_EVENTS.has(type)) {
      for (const id of new Set([sessionID, session.root(sessionID)])) conversation.refreshSession(id);
    }
    if (sessionID === conversation.id) {
      if (type === "session.revert.committed" && properties.to) handleRevert(properties.to);
      if (type === "session.execution.succeeded") idleStatus = { state: "done" };
      if (type === "session.execution.interrupted") idleStatus = { state: "idle" };
      if (type === "session.execution.failed") {
        idleStatus = { state: "error", message: properties.error?.message };
      }
    }
    updateStatus();
  }

  renderer.setProgramStatus = (status) => status.state !== "clear" || setProgramStatus(status);
  for (const tab of ui.tabs.list()) setProgramStatus({ state: "clear", id: tab.sessionID });
  const unsubscribe = data.listen(handleEvent);
  // Routes, dialogs and the focus have no events, but each change to them renders a frame.
  renderer.addPostProcessFn(updateStatus);
  return () => {
    isStopped = true;
    conversation.close();
    unsubscribe();
    renderer.removePostProcessFn(updateStatus);
    renderer.setProgramStatus = setProgramStatus;
  };
}
