"""Runs every check in one client: main.py claude|codex SERVER WORK. Start it through .ci/steps/terminals."""

import json
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import checks
import isolation
from backends import NEW_PASSWORD, Backends
from cases import CASES, DELETE, PAYOUT, PAYOUT_LEFT_OPEN, Case, uncovered
from checks import Trial
from clients import ClaudeCode, Client, Codex
from model import Model
from session import Session
from terminal import Stuck

Answer = Callable[[Trial, Session], None]
MORE_WAYS_TO_SAY_NO = [checks.enter_held_down, checks.enter_and_a_reason, checks.yes_and_a_reason]


class Run:
    def __init__(self, client: Client, backends: Backends, screens: Path) -> None:
        self.client, self.backends, self.screens = client, backends, screens
        self.session: Session | None = None
        self.passed = self.failed = 0
        screens.write_text("")

    @contextmanager
    def check(self, name: str) -> Iterator[None]:
        try:
            yield
        except (AssertionError, Stuck, subprocess.SubprocessError) as error:
            self.failed += 1
            print(f"FAIL  {name}: {error}", flush=True)
            if isinstance(error, Stuck):
                self.end_session()
        else:
            self.passed += 1
            print(f"ok    {name}", flush=True)

    def end_session(self) -> None:
        if self.session:
            self.session.terminal.close()
        self.session = None

    def prepare(self, case: Case) -> None:
        # The server keeps a password that it has set, and a new sandbox has the old one.
        if self.backends.records().get("admins/admin/password") == NEW_PASSWORD:
            self.end_session()
        self.backends.reset()
        for arguments in case.earlier:
            self.backends.run_server("call", case.tool, json.dumps(arguments))

    def at_the_keyboard(self, case: Case, answers: list[Answer]) -> None:
        """Two checks for each answer: what it does, and what the question showed."""
        is_fresh = False
        for tries, answer in enumerate(answers):
            name, question = name_of(case, answer), ""
            with self.check(name):
                if not is_fresh:
                    self.prepare(case)
                self.session = self.session or Session(self.client)
                if not is_fresh:
                    self.session.log_in()
                trial, is_fresh = Trial(case, self.client, self.backends), False
                question = self.session.ask(case.tool, case.arguments)
                answer(trial, self.session)
                is_fresh = not trial.changes()
            with self.screens.open("a") as screens:
                print(f"==== {name}\n{question}\n", file=screens)
            with self.check(f"{name}: the screen"):
                checks.assert_legible(case.after_a_no() if tries else case, question)

    def headless(self, case: Case, answer: Callable[[Trial], None]) -> None:
        self.end_session()
        # A new store, in which nothing waits from the checks before.
        shutil.rmtree(Path.home() / ".local/state/toolspec", ignore_errors=True)
        with self.check(name_of(case, answer)):
            self.prepare(case)
            answer(Trial(case, self.client, self.backends))

    def everything(self) -> None:
        with self.check("every write of the spec that asks has a case"):
            assert not uncovered(), uncovered()
        for case in CASES:
            more = MORE_WAYS_TO_SAY_NO if case is PAYOUT else []
            self.at_the_keyboard(case, [checks.enter_alone, *more, checks.deliberate_yes])
        self.at_the_keyboard(PAYOUT_LEFT_OPEN, [checks.escape])
        self.headless(PAYOUT, checks.headless_no)
        self.headless(PAYOUT, checks.headless_yes)
        self.headless(DELETE, checks.headless_yes)


def name_of(case: Case, answer: Callable[..., None]) -> str:
    return f"{case.name}, {answer.__name__.replace('_', ' ')}"


def main(name: str, server: str, work: str) -> int:
    isolation.enter()
    # So that the programs below are ended too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    backends = Backends(Path(server))
    try:
        client = (ClaudeCode if name == "claude" else Codex)(Path(work) / "node_modules", Model(), backends)
        run = Run(client, backends, Path(work) / f"{name}-screens.txt")
        try:
            run.everything()
        finally:
            run.end_session()
    finally:
        backends.stop()
    print(f"{name}: {run.passed} passed, {run.failed} failed")
    return 1 if run.failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
