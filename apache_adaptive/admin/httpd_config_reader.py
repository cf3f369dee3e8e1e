"""Asking Apache what its configuration is. It resolves includes, variables and macros itself."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..errors import ApacheError

_MODULE_DIRS = ("/usr/lib/apache2/modules", "/usr/lib64/httpd/modules", "/usr/lib/httpd/modules")
_WORD = re.compile(r""""((?:[^"\\]|\\.)*)"|'([^']*)'|(\S+)""")
_FILE_MARK = "# In file: "
_DUMPS = ("CONFIG", "VHOSTS", "RUN_CFG", "MODULES")


@dataclass(frozen=True)
class Directive:
    """`name` is in lower case. A section's is without its brackets, and it has children."""

    name: str
    text: str = ""
    place: str = ""
    children: tuple["Directive", ...] = ()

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
    """The first of them that is installed."""
    path = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin"
    for name in names:
        if program := shutil.which(name, path=path):
            return program
    raise ApacheError(f"{names[0]} is not installed")


def module_dir() -> Path:
    return next(filter(Path.is_dir, map(Path, _MODULE_DIRS)), Path(_MODULE_DIRS[0]))


def control_program() -> str:
    return find_program("apache2ctl", "httpd")


def parse_dump(dump: str) -> HttpdConfig:
    vhosts = re.findall(r"(\S+) \((/.+:\d+)\)$", dump, re.MULTILINE)
    root = re.search(r'^ServerRoot: "(.*)"$', dump, re.MULTILINE)
    directives, _, _ = dump[dump.find(_FILE_MARK) :].partition("\nServerRoot: ")
    return HttpdConfig(
        server=Directive("server", children=_read_section(_placed_lines(directives))),
        vhost_names={place: name for name, place in vhosts},
        modules=frozenset(re.findall(r"^ (\w+)_module \((?:static|shared)\)$", dump, re.MULTILINE)),
        defines=dict(re.findall(r"^Define: (\w+)=(.*)$", dump, re.MULTILINE)),
        root=Path(root[1] if root else "/"),
    )


def _placed_lines(text: str) -> Iterator[tuple[str, str]]:
    """Each line with its file:line, which the dump gives in comments before it."""
    file = ""
    number = ""
    for line in map(str.strip, text.splitlines()):
        if line.startswith(_FILE_MARK):
            file = line.removeprefix(_FILE_MARK)
        elif line.startswith("#"):
            number = line.strip("#: ")
        elif line:
            yield line, f"{file}:{number}"


def _read_section(lines: Iterator[tuple[str, str]], is_top: bool = True) -> tuple[Directive, ...]:
    """Takes lines up to the end of the section that is open."""
    directives = []
    for line, place in lines:
        if line.startswith("</"):
            if is_top:
                continue
            break
        children: tuple[Directive, ...] = ()
        if line.startswith("<"):
            line = line[1:-1]
            children = _read_section(lines, is_top=False)
        name, _, text = line.partition(" ")
        directives.append(Directive(name.lower(), text, place, children))
    return tuple(directives)
