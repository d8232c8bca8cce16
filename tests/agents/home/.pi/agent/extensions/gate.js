// @ts-check
// pi asks no permission of its own, so this gives it a dialog before each tool.

/** @typedef {{ ui: { confirm(title: string, message: string): Promise<boolean> } }} Context */

/** @param {{ on(event: "tool_call", handler: (call: { toolName: string }, context: Context) => unknown): void }} pi */
export default function gate(pi) {
  pi.on("tool_call", async ({ toolName }, { ui }) =>
    (await ui.confirm("Run this tool?", toolName)) ? undefined : { block: true, reason: "Denied" },
  );
}
