"""A person at a client: has the model make a call, reads the question and answers it."""

import re

from clients import Client
from model import Call, Json
from terminal import ENTER, Stuck

FORM_FOOTER = "to navigate"
MOST_ENTERS = 12


class Session:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.terminal = client.start()

    def log_in(self) -> None:
        """Makes a read, so that the server has a token of the sandbox that now runs."""
        self.terminal.wait_for(self.client.ready)
        # A client may take a prompt before it has the server's tools.
        for _ in range(20):
            self.prompt("get_settings", {})
            self.finish()
            if self.call.result is not None:
                return
        raise Stuck(f"the model was never offered the server's tools:\n{self.terminal.text()}")

    def prompt(self, tool: str, arguments: Json) -> None:
        self.call: Call = self.client.model.plan(tool, arguments)
        self.type(self.call.prompt)
        self.terminal.press(ENTER)

    def ask(self, tool: str, arguments: Json) -> str:
        """The question on the screen, without the conversation above it, which may repeat the arguments."""
        self.prompt(tool, arguments)
        self.terminal.wait_until(lambda: self.terminal.shows(FORM_FOOTER) or self.is_finished(), "a question")
        if self.is_finished():
            raise Stuck(f"no question was asked: {self.call.result}")
        screen = self.terminal.text()
        heading = re.search(f"^.*{self.client.form_heading}", screen, re.MULTILINE)
        return screen[heading.start() :] if heading else screen

    def type(self, text: str) -> None:
        # As a paste, since a client takes an Enter that follows fast typing for a line break.
        self.terminal.press(f"\x1b[200~{text}\x1b[201~")
        self.terminal.wait_until(lambda: text in self.focus(), f"the typed {text!r}")

    def focus(self) -> str:
        """Where the pointer is: its line, and in Codex the number of the field."""
        screen = self.terminal.text()
        lines = [line for line in screen.splitlines() if line.lstrip().startswith(self.client.pointer)]
        return " ".join(re.findall(self.client.form_heading, screen) + lines[-1:])

    def enter(self) -> None:
        before = self.focus()
        self.terminal.press(ENTER)
        self.terminal.wait_until(lambda: self.focus() != before or self.is_finished(), "Enter to move on")

    def enter_to_the_end(self) -> Json:
        """One Enter too many lands on the empty prompt, where it does nothing."""
        for _ in range(MOST_ENTERS):
            self.enter()
            if self.is_finished():
                return self.finish()
        raise Stuck(f"Enter does not close the form:\n{self.terminal.text()}")

    def is_finished(self) -> bool:
        return self.terminal.shows(self.call.closing_words)

    def finish(self) -> Json:
        self.terminal.wait_until(
            lambda: self.is_finished() and not self.terminal.shows("to interrupt"), "the turn's end"
        )
        return self.call.outcome()
