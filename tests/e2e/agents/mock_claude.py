"""A mock Claude Code, with its input box and a dialog, for the skill's examples.

A prompt that begins with "Delete" opens the dialog, and one that begins with "Rewrite" works until
Escape. Any other prompt is answered at once.
"""

import os
import re
import tty

RULE = "─" * 40
ESCAPE = "\x1b"
INPUT_TOKEN = re.compile(r"\x1b\[200~(.*?)\x1b\[201~|.", re.DOTALL)
DIALOG = " Do you want to proceed?\n ❯ 1. Yes\n   2. No\n\n Esc to cancel"


def write_text(text: str) -> None:
    """Writes `text` to the raw terminal."""
    os.write(1, text.replace("\n", "\r\n").encode())


def format_report(state: str) -> str:
    """Returns the OSC 7501 report of `state`."""
    return f"\x1b]7501;state={state}:app=claude\a"


def format_input_box(draft: str) -> str:
    """Returns the input box with `draft`, and leaves the cursor on its first row."""
    return f"{RULE}\n❯ {draft}\n{RULE}\x1b[2A\r"


def main() -> None:
    """Handles keys until standard input ends."""
    tty.setraw(0)
    write_text("\x1b[?2004h" + format_input_box("") + format_report("idle"))
    draft = ""
    while chunk := os.read(0, 65536).decode():
        for token in INPUT_TOKEN.finditer(chunk):
            key, pasted = token[0], token[1]
            if key == ESCAPE:
                write_text(
                    "\x1b[2J\x1b[H" + format_input_box("") + format_report("idle")
                )
            elif key == "\r":
                write_text(f"{format_report('working')}\x1b[J❯ {draft}\n\n")
                if draft.startswith("Delete"):
                    write_text(DIALOG + format_report("blocked"))
                elif draft.startswith("Rewrite"):
                    write_text(format_input_box(""))
                else:
                    write_text(
                        f"● Did: {draft}\n\n{format_input_box('')}{format_report('done')}"
                    )
                draft = ""
            else:
                draft += "[Image #1]" if pasted and ".png" in pasted else pasted or key
                write_text("\x1b[J" + format_input_box(draft))


if __name__ == "__main__":
    main()
