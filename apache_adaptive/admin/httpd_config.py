"""Asking Apache what its configuration is. It resolves includes, variables and macros itself."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import ApacheError

_MODULE_DIRS = ("/usr/lib/apache2/modules", "/usr/lib64/httpd/modules", "/usr/lib/httpd/modules")
_WORD = re.compile(r""""((?:[^"\\]|\\.)*)"|'([^']*)'|(\S+)""")
_DUMPS = ("CONFIG", "VHOSTS", "RUN_CFG", "MODULES")


@dataclass(frozen=True)
class Directive:
    """`name` is in lower case. A section's is without its brackets, and it has children."""

    name: str
    text: str = ""
    place: str = ""
    children: list["Directive"] = field(default_factory=list)

    @property
    def words(self) -> list[str]:
        """Without their quotes; escapes stay as they were written."""
        return ["".join(match) for match in _WORD.findall(self.text)]

    def direct(self, name: str) -> list["Directive"]:
        return [child for child in self.children if child.name == name]

    def last_word(self, name: str) -> str | None:
        """The first argument of the directive that is in force."""
        found = self.direct(name)
        return found[-1].words[0] if found and found[-1].words else None

    def everything(self) -> Iterator["Directive"]:
        for child in self.children:
            yield child
            yield from child.everything()


@dataclass(frozen=True)
class HttpdConfig:
    """vhost_names: by file:line, the name that Apache gives each vhost, ServerName or not."""

    server: Directive
    vhost_names: Mapping[str, str]
    modules: frozenset[str]
    defines: Mapping[str, str]
    root: Path


def inspect_httpd(file: Path | None = None, with_modules: Iterable[str] = ()) -> HttpdConfig:
    """The system's Apache, or the one with this configuration file. Also tests it."""
    command = [find_program("apache2", "httpd"), "-f", str(file)] if file else [control_program()]
    command += ["-t", *(f"-DDUMP_{name}" for name in _DUMPS)]
    for name in ("info", *with_modules):
        command += ["-C", f"LoadModule {name}_module {module_dir() / f'mod_{name}.so'}"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise ApacheError(f"Apache's configuration does not pass its test:\n{done.stderr.strip()}")
    return parse_dump(done.stdout)


def find_program(*names: str) -> str:
    path = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin"
    if program := next(filter(None, (shutil.which(name, path=path) for name in names)), None):
        return program
    raise ApacheError(f"{names[0]} is not installed")


def module_dir() -> Path:
    return next(filter(Path.is_dir, map(Path, _MODULE_DIRS)), Path(_MODULE_DIRS[0]))


def control_program() -> str:
    return find_program("apache2ctl", "httpd")


def parse_dump(dump: str) -> HttpdConfig:
    vhosts = re.findall(r"(\S+) \((/.+:\d+)\)$", dump, re.MULTILINE)
    root = re.search(r'^ServerRoot: "(.*)"$', dump, re.MULTILINE)
    return HttpdConfig(
        server=_tree(dump[dump.find("# In file: ") :].partition("\nServerRoot: ")[0]),
        vhost_names={place: name for name, place in vhosts},
        modules=frozenset(re.findall(r"^ (\w+)_module \((?:static|shared)\)$", dump, re.MULTILINE)),
        defines=dict(re.findall(r"^Define: (\w+)=(.*)$", dump, re.MULTILINE)),
        root=Path(root[1] if root else "/"),
    )


def _tree(text: str) -> Directive:
    open_sections, file, number = [Directive("server")], "", ""
    for line in map(str.strip, text.splitlines()):
        if line.startswith("# In file: "):
            file = line.removeprefix("# In file: ")
        elif line.startswith("#"):
            number = line.strip("#: ")
        elif line.startswith("</"):
            del open_sections[max(1, len(open_sections) - 1) :]
        elif line:
            is_section = line.startswith("<")
            name, _, rest = (line[1:-1] if is_section else line).partition(" ")
            directive = Directive(name.lower(), rest, f"{file}:{number}")
            open_sections[-1].children.append(directive)
            open_sections += [directive] * is_section
    return open_sections[0]
