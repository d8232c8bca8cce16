// @ts-check
// Sends a conversation to witty's adapter. `src/conversation.rs` parses it.

import { execFile } from "node:child_process";

/**
 * @typedef {object} Answer The response to one model request.
 * @property {string} id
 * @property {number} at In milliseconds since 1970.
 * @property {boolean} is_subagent
 * @property {string} model
 * @property {number} [context_max]
 * @property {object} [tokens]
 * @property {number} [cost]
 * @property {string} text
 */

/** The maximum delay that an unresponsive witty adds to the report of a turn's end. */
const UPLOAD_TIMEOUT_MS = 3000;

export class Uploader {
  /** By message id. @type {Map<string, Answer>} */
  answers = new Map();
  #queue = Promise.resolve();
  #pendingCount = 0;
  #isClosed = false;
  #onUploaded;

  /** @param {string | undefined} id The root session's. @param {() => void} onUploaded */
  constructor(id, onUploaded) {
    this.id = id;
    this.#onUploaded = onUploaded;
  }

  /** True if witty's copy is out of date. */
  get isPending() {
    return this.#pendingCount > 0;
  }

  close() {
    this.#isClosed = true;
  }

  /** Removes the text of answers that were undone. Their usage still counts.
   * @param {(id: string) => boolean} isUndone */
  removeReplies(isUndone) {
    this.scheduleUpload(async () => {
      for (const answer of this.answers.values()) if (isUndone(answer.id)) answer.text = "";
    });
  }

  /** Uploads `answers` once `load` has updated them. @param {() => Promise<void>} [load] */
  scheduleUpload(load) {
    this.#pendingCount += 1;
    this.#queue = this.#queue.then(async () => {
      await load?.().catch(() => {});
      // Each upload is complete, so only the last in the queue is needed.
      if (this.#pendingCount === 1 && !this.#isClosed) await this.#upload().catch(() => {});
      this.#pendingCount -= 1;
      this.#onUploaded();
    });
  }

  #upload() {
    const payload = JSON.stringify({ id: this.id, answers: [...this.answers.values()] });
    return new Promise((resolve) => {
      const witty = process.env.WITTY_BIN ?? "witty";
      const options = { timeout: UPLOAD_TIMEOUT_MS };
      const { stdin } = execFile(witty, ["agent-opencode"], options, resolve);
      stdin?.on("error", resolve).end(payload);
    });
  }
}
