"""Reading a PDF in a process of its own, as a small file can take any time and memory."""

import json
import os
import re
import resource
import subprocess
import sys
from contextlib import suppress
from io import BytesIO

from .content import MOST_CHARACTERS

MOST_PDF_BYTES = 20 << 20
_MOST_SECONDS = 10
_MOST_MEMORY = 512 << 20
# What programs put there when the author gives none.
_NO_REAL_TITLE = re.compile(
    r"^(?:untitled|microsoft word - )|\.(?:docx?|odt|indd|dvi)$", re.IGNORECASE
)


def read_pdf(body: bytes) -> tuple[str, str]:
    """Its title, and its text as far as that could be read within the limits."""
    command = [sys.executable, "-P", "-m", __name__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    try:
        output = subprocess.run(
            command, input=body, capture_output=True, timeout=_MOST_SECONDS, env=environment
        ).stdout
    except subprocess.TimeoutExpired as expired:
        output = expired.stdout or b""
    *whole_lines, _ = output.split(b"\n")
    title, *pages = map(json.loads, whole_lines or [b'""'])
    if _NO_REAL_TITLE.search(title):
        title = ""
    return title, "\n\n".join(pages)


def _print_title_and_pages() -> None:
    """As a line of JSON each, so that what was read before a limit is kept."""
    resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (_MOST_SECONDS, _MOST_SECONDS))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.nice(10)
    from pypdf import PdfReader  # Slow to import, and the crawler itself does not need it.

    reader = PdfReader(BytesIO(sys.stdin.buffer.read()))
    title = ""
    with suppress(Exception):  # pypdf raises all sorts, and the text may still be readable.
        title = str(reader.metadata.title or "") if reader.metadata else ""
    _print(title)
    left = MOST_CHARACTERS
    for page in reader.pages:
        text = page.extract_text()[:left]
        _print(text)
        left -= len(text)
        if not left:
            break


def _print(text: str) -> None:
    # A font's table can give half of a surrogate pair, which could not be stored.
    print(json.dumps(text.encode(errors="replace").decode().replace("\0", "")), flush=True)


if __name__ == "__main__":
    _print_title_and_pages()
