"""Prints the man page, from the commands' own help."""

import inspect

import click

from apache_adaptive import __version__
from apache_adaptive.cli import main

NAME = "apache-adaptive"
ENDING = """.SH FILES
.TP
.I /etc/apache\\-adaptive/config.yaml
The settings.
.TP
.I /var/lib/apache\\-adaptive
The session store, the snapshots and the secret.
.TP
.I /usr/share/doc/apache\\-adaptive/docs
The manual; configuration.md lists every setting.
.SH SEE ALSO
.BR apache2 (8)"""


def roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("\n", "\n\\&")


def describe(command: click.Command) -> None:
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        if paragraph.startswith("\b"):
            print(f".PP\n.nf\n{roff(paragraph[2:].replace('apache-adaptive ', '... '))}\n.fi")
        else:
            print(f".PP\n{roff(paragraph)}")
    for parameter in command.params:
        if record := parameter.get_help_record(click.Context(command)):
            print(f".TP\n\\fB{roff(record[0])}\\fR\n{roff(record[1])}")


print(f'.TH APACHE-ADAPTIVE 1 "" "{NAME} {__version__}"')
print(".SH NAME\napache\\-adaptive \\- personal link pages and site search for Apache httpd")
print(f".SH SYNOPSIS\n{roff(f'{NAME} [--config FILE] [--state-dir DIR] COMMAND')}")
print(".SH DESCRIPTION")
describe(main)
print(".SH COMMANDS")
for name, command in sorted(main.commands.items()):
    print(f".SS {roff(' '.join([name, *command.collect_usage_pieces(click.Context(command))]))}")
    describe(command)
print(ENDING)
