"""Usage: client.py WITTY URL TOKEN"""

import asyncio
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

command, url, token = sys.argv[1:]


def create_transport(transport):
    if transport == "stdio":
        return StdioServerParameters(command=command, args=["mcp"])
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"})
    return streamable_http_client(url, http_client=http)


async def run_client(transport, mode):
    async with Client(create_transport(transport), mode=mode) as client:
        assert "get_text" in [tool.name for tool in (await client.list_tools()).tools]
        create_result = await client.call_tool(
            "tab_create", {"command": "echo opened; cat"}
        )
        pane = create_result.structured_content["pane"]
        wait_result = await client.call_tool("wait", {"pane": pane, "text": "opened"})
        assert wait_result.content[0].text == "opened\n"
        screenshot = await client.call_tool("screenshot", {"pane": pane})
        assert screenshot.content[-1].mime_type == "image/png"
        print(transport, client.protocol_version)


for transport in ["stdio", "http"]:
    for mode in ["legacy", "auto"]:
        asyncio.run(run_client(transport, mode))
