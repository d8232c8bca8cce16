// Usage: client.cjs WITTY URL TOKEN
const assert = require("node:assert/strict");

const [command, url, token] = process.argv.slice(2);
const sdkV2 = { ...require("@modelcontextprotocol/client"), ...require("@modelcontextprotocol/client/stdio") };
const sdkV1 = Object.assign(
  {},
  ...["index", "stdio", "streamableHttp"].map((part) => require(`@modelcontextprotocol/sdk/client/${part}.js`)),
);

async function runClient(sdk, transport, mode) {
  const client = new sdk.Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  await client.connect(
    transport === "stdio"
      ? new sdk.StdioClientTransport({ command, args: ["mcp"] })
      : new sdk.StreamableHTTPClientTransport(new URL(url), { requestInit }),
  );
  // After `listTools`, the client validates each result against its tool's schema.
  const { tools } = await client.listTools();
  const call = (name, args) => client.callTool({ name, arguments: args });
  const { pane } = (await call("tab_create", { command: "echo opened; cat" })).structuredContent;
  assert.equal((await call("wait", { pane, text: "opened" })).content[0].text, "opened\n");
  for (const { name, annotations, inputSchema } of tools) {
    if (annotations.readOnlyHint && !inputSchema.required && name !== "wait") {
      const result = await call(name, inputSchema.properties.pane && name !== "list_agents" ? { pane } : {});
      assert.ok(result.structuredContent, JSON.stringify(result));
    }
  }
  console.log(transport, client.getNegotiatedProtocolVersion?.() ?? "1.x");
  await client.close();
}

async function main() {
  for (const transport of ["stdio", "http"]) {
    await runClient(sdkV2, transport, "legacy");
    await runClient(sdkV2, transport, "auto");
  }
  await runClient(sdkV1, "stdio");
  await runClient(sdkV1, "http");
}

main();
