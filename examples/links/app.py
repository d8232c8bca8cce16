"""Lists the URLs in a pane, such as a dev server's address or a login link."""

import json
import re

import wit_world
from componentize_py_types import Err, Ok
from wit_world.imports import commands, layout, screen
from wit_world.imports.results import Forms, Reply
from wit_world.imports.types import Error, ErrorKind

# Only balanced brackets match, so "(see http://[::1]/a_(b))" omits the last one.
URL = re.compile(r"""https?://(?:[^\s<>"'`()\[\]]|\([^\s()]*\)|\[[^\s\[\]]*\])+""")
MAX_ROWS = 100_000

# A token identifies a pending operation. This plugin has only one.
NEXT_CALL_TOKEN = 0


def find_urls(text: str) -> list[str]:
    urls = (url.rstrip(".,:;!?") for url in URL.findall(text))
    return list(dict.fromkeys(urls))


def list_links(call: commands.Call) -> Reply:
    # The host has checked the types against plugin.toml, and filled in the defaults.
    arguments = json.loads(call.arguments())
    if not 1 <= arguments["rows"] <= MAX_ROWS:
        message = f"invalid `rows` {arguments['rows']}: expected from 1 to {MAX_ROWS}"
        raise Err(Error(ErrorKind.INVALID, message))
    with call.caller() as caller:
        pane = layout.find_pane(caller, arguments.get("pane"))
    urls = find_urls(screen.read(pane, arguments["rows"], screen.Format.JOIN).text)
    reply = Reply(value=None, text="", note="", exit_code=0)
    if Forms.STRUCTURED in call.forms():
        reply.value = json.dumps(urls)
    if Forms.PLAIN in call.forms():
        reply.text = "".join(f"{url}\n" for url in urls)
    return reply


class WitWorld(wit_world.WitWorld):
    def wake(self, tokens: list[int]) -> None:
        # The host calls `wake` again only after a poll has returned None.
        while call := commands.next(NEXT_CALL_TOKEN):
            try:
                commands.Call.finish(call, Ok(list_links(call)))
            except Err as error:
                commands.Call.finish(call, error)
