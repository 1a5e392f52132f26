"""A program on an emulated terminal of 24 rows and 80 columns."""

import re
import signal
import time
from collections.abc import Callable
from pathlib import Path

import pexpect
import pyte
from wcwidth import wcswidth

ROWS, COLUMNS = 24, 80
ENTER, ESCAPE, UP = "\r", "\x1b", "\x1b[A"
PATIENCE_SECONDS = 30
# A client waits for the terminal to say where the cursor is, and what kind of terminal it is.
REPLIES = {b"\x1b[6n": "\x1b[1;1R", b"\x1b[c": "\x1b[?62c"}
# pyte would print the ends of these, which set keyboard modes and the like.
PRIVATE_SEQUENCES = re.compile(rb"\x1b\[[<>=?][0-9;]*[umnqc]")
# It widens the symbol before it. pyte would drop the text after it.
EMOJI_MARK = "\ufe0f".encode()
# The start of either, whose rest comes with the next read.
UNFINISHED_SEQUENCE = re.compile(rb"(\x1b(\[[<>=?]?[0-9;]*)?|\xef\xb8?)\Z")


class Stuck(Exception):
    """What was waited for did not come."""


class Terminal:
    def __init__(self, command: list[str], folder: Path, environment: dict[str, str]) -> None:
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.stream = pyte.ByteStream(self.screen)
        self.unfinished = b""
        self.child: pexpect.spawn[bytes] = pexpect.spawn(
            command[0], command[1:], cwd=folder, env=environment, dimensions=(ROWS, COLUMNS)
        )

    def text(self) -> str:
        return "\n".join(self.row(y) for y in range(ROWS)).strip("\n")

    def row(self, y: int) -> str:
        """A terminal blanks a wide character when half of it is overwritten. pyte keeps the other half."""
        cells = [self.screen.buffer[y][x].data for x in range(COLUMNS)]
        text = ""
        while cells:
            cell = cells.pop(0)
            if wcswidth(cell) == 2 and cells[:1] == [""]:
                text += cell + cells.pop(0)
            else:
                text += cell if wcswidth(cell) == 1 else " "
        return text.rstrip()

    def shows(self, pattern: str) -> bool:
        return re.search(pattern, self.text(), re.MULTILINE) is not None

    def press(self, keys: str) -> None:
        self.child.send(keys)

    def wait_for(self, pattern: str) -> None:
        self.wait_until(lambda: self.shows(pattern), repr(pattern))

    def wait_until(self, is_there: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            is_running = self.read()
            if is_there():
                return
            if not is_running or time.monotonic() > deadline:
                raise Stuck(f"waited in vain for {what}:\n{self.text()}")

    def read(self) -> bool:
        """Draws all that the program has written. False once it has ended."""
        try:
            output = self.unfinished + self.child.read_nonblocking(1 << 20, timeout=0.05)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False
        unfinished = UNFINISHED_SEQUENCE.search(output)
        end = unfinished.start() if unfinished else len(output)
        output, self.unfinished = output[:end], output[end:]
        for query, reply in REPLIES.items():
            if query in output:
                self.press(reply)
        self.stream.feed(PRIVATE_SEQUENCES.sub(b"", output).replace(EMOJI_MARK, b" "))
        return True

    def close(self) -> None:
        # pexpect gives a program a tenth of a second to die, which a large one on a busy machine may not do.
        self.child.kill(signal.SIGHUP)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.child.isalive():
            if time.monotonic() > deadline:
                self.child.kill(signal.SIGKILL)
            self.read()
        self.child.close()
