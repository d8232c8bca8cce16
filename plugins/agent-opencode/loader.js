// @ts-check
// Loads witty's plugin into opencode 2. It does nothing outside witty's panes.
// witty writes this file, and `witty agent uninstall opencode` removes it.

import { existsSync } from "node:fs";

export default {
  id: "witty",
  /** @param {object} api */
  async setup(api) {
    const { WITTY_SOCKET = "", WITTY_OPENCODE_PLUGIN = "" } = process.env;
    if (!existsSync(WITTY_SOCKET) || !existsSync(WITTY_OPENCODE_PLUGIN)) return undefined;
    const { startReporting } = await import(WITTY_OPENCODE_PLUGIN);
    return startReporting(api);
  },
};
