"""A mock agent whose input box has the quirks of real ones. Logs each prompt to the file `submitted`.

Options: `bracketed` enables bracketed paste; `swallow` ignores the first Enter; `burst` treats fast
typing as a paste, and an Enter soon after it as a newline; `box` draws the input box as Codex does;
`ask` reports a dialog as soon as it receives a paste.
A prompt may end with `hold`, `block` or `fail`. Any key ends the turn of the first two.
"""

import json
import os
import sys
import time
import tty

options = {argument.removeprefix("--option=") for argument in sys.argv[1:]}


def write_text(text):
    os.write(1, text.encode())


def report_state(state):
    write_text(f"\x1b]7501;state={state}:app=composer\x07")


def draw_draft(draft):
    if "box" in options:
        write_text(
            f"\x1b[H\x1b[2J› {draft[:20].decode().strip()}\r\n\r\n  ? for shortcuts"
        )
    else:
        write_text(".")


def log_entry(entry):
    with open("submitted", "a") as file:
        print(json.dumps(entry), file=file)


def run_turn(prompt):
    log_entry(prompt)
    report_state("working")
    if prompt.endswith("block"):
        report_state("blocked:kind=permission")
    if prompt.endswith(("hold", "block")):
        log_entry(f"key {os.read(0, 1).decode()}")
    write_text(
        f"\r\nreply to {prompt[:20]}\r\n\x1b]7337;agent-usage;in={len(prompts) * 10}\x07"
    )
    draw_draft(b"")
    report_state("error" if prompt.endswith("fail") else "done")


tty.setraw(0)
write_text("\x1b[?2004h" if "bracketed" in options else "")
draw_draft(b"")
report_state("idle")
draft, prompts, pasted_at = b"", [], 0.0
while keys := os.read(0, 65536):
    while keys.count(b"\x1b[200~") > keys.count(b"\x1b[201~"):
        keys += os.read(0, 65536)
    if keys != b"\r" or "burst" in options and time.monotonic() - pasted_at < 0.12:
        keys = keys.replace(b"\x1b[200~", b"").replace(b"\x1b[201~", b"")
        draft = (draft + keys.replace(b"\r", b"\n")).rpartition(b"\x15")[2]
        pasted_at = time.monotonic() if len(keys) >= 3 else pasted_at
        if "ask" in options:
            report_state("blocked")
        draw_draft(draft)
    elif "swallow" in options:
        options.remove("swallow")
    else:
        prompts.append(draft.decode())
        draft = b""
        run_turn(prompts[-1])
