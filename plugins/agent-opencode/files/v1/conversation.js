// @ts-check
// Collects the replies and usage of an opencode 1 session and its subagents.

import { Uploader } from "../uploader.js";

/** @typedef {import("./api.js").Api} Api */
/** @typedef {import("./api.js").Message} Message */

/** @param {Message} message */
const isResponse = (message) => message.role === "assistant";

export class Conversation extends Uploader {
  /** The ids of the session and its subagents. @type {Set<string>} */
  sessions = new Set();
  #api;
  #subscriptions;

  /** @param {Api} api @param {string | undefined} id @param {() => void} onUploaded */
  constructor(api, id, onUploaded) {
    super(id, onUploaded);
    this.#api = api;
    this.#subscriptions = [
      api.event.on("session.created", ({ properties: { info } }) => {
        if (info.parentID && this.sessions.has(info.parentID)) this.sessions.add(info.id);
      }),
      api.event.on("message.updated", ({ properties: { info } }) => {
        if (info.time.completed) this.#uploadMessage(info);
      }),
      api.event.on("message.removed", ({ properties: { sessionID, messageID } }) => {
        if (sessionID === this.id) this.removeReplies((id) => id === messageID);
      }),
      // A response is incomplete until its tools have run, but its text may explain their dialog.
      api.event.on("permission.asked", () => this.#uploadLastAnswer()),
      api.event.on("question.asked", () => this.#uploadLastAnswer()),
    ];
    const loading = id ? this.#loadSession(id).catch(() => {}) : Promise.resolve();
    this.scheduleUpload(() => loading);
  }

  /** @override */
  close() {
    super.close();
    for (const unsubscribe of this.#subscriptions) unsubscribe();
  }

  /** The TUI keeps only the newest messages, so the rest come from the server.
   * @param {string} sessionID */
  async #loadSession(sessionID) {
    this.sessions.add(sessionID);
    const { session } = this.#api.client;
    const [messages, children] = await Promise.all([
      session.messages({ sessionID }),
      session.children({ sessionID }),
    ]);
    for (const { info, parts } of messages.data ?? []) {
      if (isResponse(info)) this.#recordAnswer(info, parts);
    }
    await Promise.all((children.data ?? []).map((child) => this.#loadSession(child.id)));
  }

  #uploadLastAnswer() {
    if (this.id) this.#uploadMessage(this.#api.state.session.messages(this.id).findLast(isResponse));
  }

  /** @param {Message | undefined} message */
  #uploadMessage(message) {
    if (!message || !isResponse(message) || !this.sessions.has(message.sessionID)) return;
    this.#recordAnswer(message, this.#api.state.part(message.id));
    this.scheduleUpload();
  }

  /** @param {Message} answer @param {import("./api.js").Part[]} parts */
  #recordAnswer({ id, sessionID, time, providerID, modelID, tokens, cost, summary }, parts) {
    const provider = this.#api.state.provider.find((entry) => entry.id === providerID);
    const isSubagent = sessionID !== this.id;
    const textParts = isSubagent || summary ? [] : parts.filter((part) => part.type === "text");
    this.answers.set(id, {
      id,
      at: time.completed ?? time.created,
      is_subagent: isSubagent,
      model: modelID,
      context_max: provider?.models[modelID]?.limit.context || undefined,
      tokens,
      cost,
      text: textParts.map((part) => part.text).join("\n\n"),
    });
  }
}
