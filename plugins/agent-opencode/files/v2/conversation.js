// @ts-check
// Collects the replies and usage of an opencode 2 session and its subagents.

import { Uploader } from "../uploader.js";

/** @typedef {import("./api.js").Api} Api */
/** @typedef {import("./api.js").Message} Message */

/** Messages come newest first, so after the first load one page is nearly always enough. */
const PAGE_SIZE = 20;

export class Conversation extends Uploader {
  /** The ids of the messages that can no longer change. @type {Set<string>} */
  #completedIds = new Set();
  #api;

  /** @param {Api} api @param {string | undefined} id @param {() => void} onUploaded */
  constructor(api, id, onUploaded) {
    super(id, onUploaded);
    this.#api = api;
    this.scheduleUpload(id ? () => this.#loadTree(id) : undefined);
  }

  /** Uploads the new messages of `sessionID`. @param {string} sessionID */
  refreshSession(sessionID) {
    this.scheduleUpload(() => this.#loadMessages(sessionID));
  }

  /** Loads `sessionID` and its descendants. @param {string} sessionID */
  async #loadTree(sessionID) {
    await this.#loadMessages(sessionID);
    const query = { parentID: sessionID, limit: PAGE_SIZE };
    for await (const children of fetchPages(this.#api.client.session.list, query)) {
      await Promise.all(children.map((child) => this.#loadTree(child.id)));
    }
  }

  /** @param {string} sessionID */
  async #loadMessages(sessionID) {
    const query = { sessionID, limit: PAGE_SIZE };
    /** @type {Message[]} */
    const messages = [];
    for await (const page of fetchPages(this.#api.client.message.list, query)) {
      messages.push(...page);
      if (page.some((message) => this.#completedIds.has(message.id))) break;
    }
    for (const message of messages.toReversed()) this.#recordMessage(sessionID, message);
  }

  /** @param {string} sessionID @param {Message} message */
  #recordMessage(sessionID, { id, type, time, model, content = [], tokens, cost }) {
    if (!model || !["assistant", "compaction"].includes(type)) return;
    if (time.completed) this.#completedIds.add(id);
    const isSubagent = sessionID !== this.id;
    const limit = this.#api.data.location.model
      .list(this.#api.location)
      ?.find((entry) => entry.id === model.id && entry.providerID === model.providerID)?.limit;
    const textParts = isSubagent ? [] : content.filter((part) => part.type === "text");
    this.answers.set(id, {
      id,
      at: time.completed ?? time.created,
      is_subagent: isSubagent,
      model: model.id,
      context_max: limit?.context || undefined,
      tokens,
      cost,
      text: textParts.map((part) => part.text).join("\n\n"),
    });
  }
}

/**
 * Yields each page of the results of `query`.
 * @template {{ limit: number }} Query @template Row
 * @param {(query: Query & { cursor?: string }) => Promise<{ data: Row[], cursor: { next?: string | null } }>} fetchPage
 * @param {Query} query
 */
async function* fetchPages(fetchPage, query) {
  let page = await fetchPage(query);
  yield page.data;
  while (page.data.length === query.limit && page.cursor.next) {
    page = await fetchPage({ ...query, cursor: page.cursor.next });
    yield page.data;
  }
}
