"""Adds a bearer token to each HTTP request, for a client that cannot send one.

Usage: with_token.py SERVER_PORT TOKEN   (prints its own port once it is listening)
"""

import asyncio
import contextlib
import re
import sys


async def relay_stream(reader, writer, header=b""):
    with contextlib.suppress(ConnectionError), contextlib.closing(writer):
        while data := await reader.read(65536):
            writer.write(
                re.sub(rb"\A\w+ /\S* HTTP/1.1\r\n", lambda line: line[0] + header, data)
            )


async def handle_client(reader, writer):
    upstream_reader, upstream_writer = await asyncio.open_connection(
        "127.0.0.1", sys.argv[1]
    )
    header = f"Authorization: Bearer {sys.argv[2]}\r\n".encode()
    await asyncio.gather(
        relay_stream(reader, upstream_writer, header),
        relay_stream(upstream_reader, writer),
    )


async def main():
    server = await asyncio.start_server(handle_client, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
