// @ts-check
// Reports the state of the session that opencode 1 shows, in OSC 7501.

import { statSync } from "node:fs";
import { Conversation } from "./conversation.js";
import { trackPromptedSessions } from "./prompts.js";

/** @typedef {import("./api.js").Api} Api */

/** The status that reports an interrupted turn. */
const INTERRUPTED_STATUS = "idle";

/** @param {string} state @param {string} message */
const formatStatus = (state, message) =>
  `${state}:msg=${Buffer.from(message.slice(0, 256)).toString("base64")}`;

/** @param {Api} api */
async function tui(api) {
  if (!statSync(process.env.WITTY_SOCKET ?? "", { throwIfNoEntry: false })?.isSocket()) return;

  const { session } = api.state;
  const promptedSessions = trackPromptedSessions(api, updateStatus);
  let conversation = new Conversation(api, undefined, updateStatus);
  /** The status to report when the session becomes idle. */
  let idleStatus = INTERRUPTED_STATUS;
  let reportedStatus = "";

  /** @param {string} id @returns {string} */
  function findRootID(id) {
    const parent = session.get(id)?.parentID;
    return parent ? findRootID(parent) : id;
  }

  /** Returns the status for an open dialog of the session or of a subagent. */
  function findDialog() {
    for (const id of conversation.sessions) {
      const [request] = session.permission(id);
      const [form] = session.question(id);
      if (request) {
        const subject = `${request.permission} ${request.patterns.join(" ")}`;
        return formatStatus("blocked:kind=permission", `approve ${subject}`);
      }
      if (form) return formatStatus("blocked:kind=question", form.questions[0]?.question ?? "");
    }
    return undefined;
  }

  /** Returns `undefined` if the status is not known yet. @param {string | undefined} visibleID */
  function computeStatus(visibleID) {
    const dialogStatus = findDialog();
    if (conversation.id && !dialogStatus) {
      const { type = "idle", message = "" } = session.status(conversation.id) ?? {};
      if (type !== "idle" || promptedSessions.has(conversation.id)) return formatStatus("working", message);
    }
    // A caller that waits for the turn's end reads the reply next, so upload that first.
    if (conversation.isPending) return undefined;
    if (dialogStatus) return dialogStatus;
    const isOtherRoute = visibleID ? visibleID !== conversation.id : api.route.current.name !== "home";
    if (api.ui.dialog.open || isOtherRoute) return formatStatus("blocked", "its input box is not in use");
    return reportedStatus || api.renderer.currentFocusedEditor ? idleStatus : undefined;
  }

  /** @param {string | undefined} status */
  function reportStatus(status) {
    if (!status || status === reportedStatus) return;
    reportedStatus = status;
    // The renderer writes the sequence between two frames, never inside one.
    api.renderer.writeOut(`\x1b]7501;state=${status}:app=opencode\x1b\\`);
  }

  function updateStatus() {
    if (api.lifecycle.signal.aborted) return;
    const { name, params } = api.route.current;
    const visibleID = name === "session" ? params?.sessionID : undefined;
    // During a resume, the route names a session that is not loaded yet.
    if (visibleID && !session.get(visibleID)) return;
    const root = visibleID && findRootID(visibleID);
    if ((root || name === "home") && root !== conversation.id) {
      conversation.close();
      conversation = new Conversation(api, root, updateStatus);
      idleStatus = INTERRUPTED_STATUS;
    }
    reportStatus(computeStatus(visibleID));
  }

  /** @type {Api["event"]["on"]} */
  const onSessionEvent = (type, handle) =>
    api.event.on(type, (event) => {
      if (event.properties.sessionID === conversation.id) handle(event);
      updateStatus();
    });

  // opencode reports `busy` before each request, so a turn that recovers from an error is done.
  onSessionEvent("session.status", ({ properties: { status } }) => {
    if (status.type !== "idle") idleStatus = status.type === "busy" ? "done" : INTERRUPTED_STATUS;
  });
  onSessionEvent("session.error", ({ properties: { error } }) => {
    const isFailure = error?.name !== "MessageAbortedError";
    idleStatus = isFailure ? formatStatus("error", error?.data.message ?? "") : INTERRUPTED_STATUS;
  });
  onSessionEvent("permission.replied", ({ properties: { reply } }) => {
    if (reply === "reject") idleStatus = INTERRUPTED_STATUS;
  });
  onSessionEvent("question.rejected", () => (idleStatus = INTERRUPTED_STATUS));

  // Routes, dialogs and the focus have no events, but each change to them renders a frame.
  api.renderer.addPostProcessFn(updateStatus);
  api.lifecycle.onDispose(() => {
    api.renderer.removePostProcessFn(updateStatus);
    reportStatus("clear");
  });
}

export default { id: "witty", tui };
