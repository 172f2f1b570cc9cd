"""The C++ keeps to the first table of docs/code.md: a folder includes only from rows below it."""

import re
from collections import defaultdict

from solver import ROOT

TREES = [ROOT / "src", ROOT / "include" / "batchelor"]
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]batchelor/([^/">]+)', re.MULTILINE)


def listed_folders():
    """Each folder of the table, with the number of its row from the top."""
    table = re.search(r"(^\|.*\n)+", (ROOT / "docs/code.md").read_text(), re.MULTILINE)[0]
    return [
        (folder, number)
        for number, row in enumerate(table.splitlines()[2:])
        for folder in re.findall(r"`([^`]+)`", row.split("|")[1])
    ]


def files():
    """Each file of a folder, with that folder's name."""
    return [
        (path.relative_to(tree).parts[0], path)
        for tree in TREES
        for path in sorted(tree.glob("*/**/*"))
        if path.is_file()
    ]


def test_the_table_names_every_folder_once():
    listed = sorted(folder for folder, _ in listed_folders())
    assert listed == sorted({folder for folder, _ in files()})


def test_a_folder_includes_only_itself_and_the_rows_below():
    row = dict(listed_folders())
    includes = [
        (folder, path, included)
        for folder, path in files()
        for included in INCLUDE.findall(path.read_text())
        if included != folder
    ]
    assert includes
    offences = [
        f"{path.relative_to(ROOT)} includes from {included}"
        for folder, path, included in includes
        if not (folder in row and included in row and row[included] > row[folder])
    ]
    assert not offences, "\n".join(offences)


def test_only_the_statistics_of_whole_lines_take_a_scalar_for_one_array():
    dense = re.compile(r'dense_\w+\(|coefficients\(|#include "lines/|scalar(\(\))?\.theta\(')
    found = {
        path.parent.name
        for path in (ROOT / "src/diagnostics").glob("*/**/*.*")
        if dense.search(path.read_text())
    }
    assert "whole_lines" in found and not found & {"local", "series", "tools"}


def test_only_the_scalars_folder_takes_a_scalar_for_one_array():
    """The statistics of whole lines ask DerivedFields for it, and the benchmark times its copy."""
    dense = re.compile(r"(?<!fields)(\.|->|Scalar::)theta\(")
    found = {
        path.name if folder == "diagnostics" else folder
        for folder, path in files()
        if dense.search(path.read_text())
    }
    assert found == {"scalar", "bench", "derived_fields.hpp"}


def test_no_two_types_share_a_name():
    """The linker would silently give both the members of one. NVRTC's files are not linked."""
    places = defaultdict(list)
    for _, path in files():
        text = re.sub(r"(?ms)^namespace \{.*?^\}  // namespace$", "", path.read_text())
        space = "".join(re.findall(r"(?m)^namespace (\S+) \{", text))
        for name in re.findall(r"(?m)^(?:struct|class) (\w+)(?: final)?(?: : .*)? \{", text):
            if not path.name.endswith("_rate.cuh"):
                places[space, name].append(path.name)
    assert places
    assert {name: found for name, found in places.items() if len(found) > 1} == {}
