"""A mock agent that draws its conversation above an input box, as Claude Code does.

Options: `--screen=primary` redraws in place on the primary screen; `--screen=none` draws nothing.
A final positional argument is a prompt, whose turn starts once the FIFO `go` is written.
The prompt `long` has a reply of 100 lines. The turn of `hold` lasts until a key, and Escape restores
the prompt to the box. A pasted PNG path is logged to `images`, and shown as a placeholder.
`broken.png` is shown as text instead, and `busy.png` also starts a turn that Ctrl+A ends.
"""

import os
import shlex
import sys
import tty

arguments = sys.argv[1:]
history = [" Banner 1.0", ""]
drawn_count = 0


def write_text(text):
    os.write(1, text.encode())


def report_state(state):
    write_text(f"\x1b]7501;state={state}\x07")


def draw_screen(draft):
    global drawn_count
    border = "─" * 20
    box = ["  a hint", border, f"❯ {draft}", border, f"  {len(history)} lines"]
    if "--screen=primary" in arguments:
        erase = "\x1b[5A\x1b[J" if drawn_count else ""
        write_text(erase + "\r\n".join(history[drawn_count:] + box) + "\r\n")
        drawn_count = len(history)
    elif "--screen=none" not in arguments:
        rows = "\r\n".join((history + box)[-os.get_terminal_size().lines :])
        write_text(f"\x1b[?1049h\x1b[H\x1b[2J{rows}\x1b[2A")


def run_turn(prompt):
    """Runs the turn of `prompt`, and returns the draft that remains in the input box."""
    report_state("working")
    if prompt == "hold" and os.read(0, 1) == b"\x1b":
        draw_screen(prompt)
        report_state("idle")
        return prompt
    lines = [f"line {number}" for number in range(100 if prompt == "long" else 1)]
    history.extend([f"❯ {prompt}", "", f"● reply to {prompt}"])
    history.extend([*(f"  {line}" for line in lines), "", "✻ Finished", ""])
    draw_screen("")
    report_state("done")
    return ""


def attach_image(text):
    if not text.endswith(".png'"):
        return text
    with open("images", "a") as log:
        print(shlex.split(text)[0], file=log)
    if text.endswith("busy.png'"):
        report_state("working")
    return "unreadable" if text.endswith("broken.png'") else "[Image #1]"


tty.setraw(0)
write_text("\x1b[?2004h")
draw_screen("")
report_state("idle")
if arguments and not arguments[-1].startswith("-"):
    with open("go") as fifo:
        fifo.read()
    run_turn(arguments[-1])
draft = ""
while keys := os.read(0, 65536).decode():
    if keys == "\r":
        draft = run_turn(draft)
    elif keys == "\x01":
        report_state("done")
    else:
        text = keys.replace("\x1b[200~", "").replace("\x1b[201~", "")
        draft = "" if "\x15" in keys else draft + attach_image(text)
        draw_screen(draft)
