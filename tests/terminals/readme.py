"""Takes each client's set-up out of the README, and fills in only what its reader must."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SERVER_PLACEHOLDER = "/absolute/path/to/toolspec/target/release/toolspec-server"
URL_PLACEHOLDER = "https://loans.example.com/api/v1"


def find(heading: str, pattern: str) -> tuple[str, ...]:
    """The groups of the pattern's first match in that section."""
    section = (ROOT / "README.md").read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    match = re.search(pattern, section, re.DOTALL | re.MULTILINE)
    if not match:
        raise LookupError(f"the README's section {heading!r} has nothing like {pattern!r}")
    return match.groups()


def fill_in(text: str, server: Path, url: str) -> str:
    for placeholder, value in [(SERVER_PLACEHOLDER, str(server)), (URL_PLACEHOLDER, url)]:
        if placeholder not in text:
            raise LookupError(f"the README's set-up lacks {placeholder}")
        text = text.replace(placeholder, value)
    return text
