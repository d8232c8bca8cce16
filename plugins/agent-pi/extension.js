// @ts-check
// Reports pi's session, and the start and end of each turn, to witty. It is a no-op outside witty.
// witty writes this file, and `witty agent uninstall pi` removes it.

import { execFile } from "node:child_process";
import { statSync } from "node:fs";

/**
 * @typedef {object} Context
 * @property {{ getSessionId(): string, getSessionFile(): string | undefined }} sessionManager
 * @property {{ id: string, contextWindow?: number }} [model]
 */

const EVENTS = ["session_start", "model_select", "agent_start", "agent_end"];
const TIMEOUT_MS = 2000;

/**
 * @param {{ type: string, messages?: { stopReason?: string }[] }} event
 * @param {Context} context
 */
async function reportEvent(event, { sessionManager, model }) {
  const { WITTY_SOCKET = "", WITTY_BIN = "witty" } = process.env;
  try {
    if (!statSync(WITTY_SOCKET).isSocket()) return;
    const payload = {
      event: event.type,
      stop_reason: event.messages?.at(-1)?.stopReason,
      id: sessionManager.getSessionId(),
      file: sessionManager.getSessionFile(),
      model: model?.id,
      context_window: model?.contextWindow,
      arguments: process.argv.slice(2),
    };
    await new Promise((resolve) => {
      const { stdin } = execFile(WITTY_BIN, ["agent-pi"], { timeout: TIMEOUT_MS }, resolve);
      stdin?.on("error", resolve).end(JSON.stringify(payload));
    });
  } catch {
    // Ignore the error: pi would display it, and witty may simply not be running.
  }
}

/** @param {{ on(event: string, handler: typeof reportEvent): void }} pi */
export default function witty(pi) {
  if (!process.env.WITTY_SOCKET) return;
  for (const event of EVENTS) pi.on(event, reportEvent);
}
