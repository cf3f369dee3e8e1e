"""A new signal takes one function and one row, which are added here to a copy of the package."""

import shutil
from pathlib import Path

import pytest

import apache_adaptive
from tests.logs_by_hand import Command, visits

pytestmark = pytest.mark.slow

FUNCTION = """
def pages_marked_new(inputs):
    return np.array([float("new" in name) for name in inputs.site.pages.names])
"""
ROW = 'Signal("marked", [PerPage(usage_tables.pages_marked_new)], (9, 9, 9), None),'

TABLE_FUNCTION = """
def next_in_alphabet(inputs):
    return sparse_matrix(np.eye(inputs.page_count, k=1))
"""
TABLE_ROW = """Signal(
    "alphabet",
    [FromTable(usage_tables.next_in_alphabet, visit_lookups.current_page)],
    (9, 9, 9),
    Reason.NEARBY,
),"""


def with_signal(cli, folder, function, row):
    source = Path(apache_adaptive.__file__).parent
    ranking = shutil.copytree(source, folder / source.name) / "ranking"
    with (ranking / "usage_tables.py").open("a") as tables:
        tables.write(function)
    signals = ranking / "signals.py"
    signals.write_text(signals.read_text().replace("SIGNALS = (", f"SIGNALS = ({row}"))
    return Command(["env", f"PYTHONPATH={folder}", *cli.prefix])


def ranking(command):
    (answer,) = command.lines("recommend", "--unchecked", input='{"current": ["/a"]}')
    return [(page["path"], page["reason"]) for page in answer["pages"]]


@pytest.mark.parametrize(
    ("function", "row", "expected"),
    [
        (FUNCTION, ROW, "/new"),
        (TABLE_FUNCTION, TABLE_ROW, "/b"),
    ],
    ids=["per page", "from a table"],
)
def test_one_function_and_one_row_add_a_signal(cli, tmp_path, function, row, expected):
    cli("import", "-", input=visits([["/a", "/z"]] * 8 + [["/b"], ["/new"]]))
    cli("mine")
    before = ranking(cli)
    assert before[0][0] == "/z"

    changed = with_signal(cli, tmp_path / "changed", function, row)
    assert ranking(changed) == before  # The snapshot from before the signal still serves.
    changed("mine")
    assert ranking(changed)[0][0] == expected
    assert ranking(cli) == before  # So does a snapshot whose signal has been removed again.
