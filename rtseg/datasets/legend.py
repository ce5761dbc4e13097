"""Class names, from the files that labelling tools write beside their labels."""

import re
from collections.abc import Iterable
from pathlib import Path

from rtseg.core.classes import MAX_CLASSES
from rtseg.core.errors import UsageError
from rtseg.datasets.labelled import UNLABELLED, read_text
from rtseg.datasets.text import is_yaml, read_table, read_yaml

# A mask index or YOLO number, or a colour as "#rrggbb", and its class. Several may share a class.
Legend = dict[int | str, str]

FILE_NAMES = ("labelmap.txt", "data.yaml", "dataset.yaml", "_classes.csv", "classes.txt", "obj.names", "data.yml")
# The Super Cup set is published with no such file.
SUPER_CUP: Legend = {
    "#897e7e": "ground",
    "#6f30fd": "audience",
    "#1b4797": "advertisement",
    "#ff001d": "goal_bar",
    "#c913df": "ball",
    "#eeabab": "referee",
    "#ffa001": "team_a",
    "#fee903": "team_b",
    "#ffeb00": "goalkeeper_a",
    "#ff9f00": "goalkeeper_b",
}


def _from_yaml(path: Path) -> Legend:
    entries = read_yaml(path)
    names = entries.get("names", [])
    if isinstance(names, str):  # a list typed without its brackets
        names = [name for name in names.split(",") if name.strip()]
    numbered = names.items() if isinstance(names, dict) else enumerate(names)
    legend: Legend = {int(index): str.strip(name) for index, name in numbered}
    if legend and str(stated := entries.get("nc", len(legend))) != str(len(legend)):
        raise UsageError(f"{path}: nc is {stated}, and names lists {len(legend)}")
    return legend


def _from_csv(path: Path) -> Legend:
    """A row holds a number and a name, in either order. Those above the first number are titles."""
    legend: Legend = {}
    for line, row in read_table(path).items():
        cells = [cell for cell in row if cell]
        number = next((cell for cell in cells if re.fullmatch(r"\d+(\.0*)?", cell)), None)
        if number is None and not legend:
            continue
        if number is None or len(cells) < 2 or int(float(number)) in legend:
            raise UsageError(f"{path}, line {line}: must hold a class's own number, and its name")
        cells.remove(number)
        legend[int(float(number))] = cells[0]
    return legend


def _from_lines(path: Path) -> Legend:
    """Each line is `name`, `number: name`, CVAT's `name:r,g,b::`, or `name:#rrggbb`."""
    legend: Legend = {}
    lines = [line.strip() for line in read_text(path).splitlines() if line.strip() and not line.startswith("# ")]
    for index, line in enumerate(lines):
        key: int | str
        if found := re.match(r"(.+?):\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)", line):
            key, name = "#" + bytes(map(int, found.groups()[1:])).hex(), found[1]
        elif found := re.fullmatch(r"(.+?):\s*(#[0-9a-fA-F]{6})", line):
            key, name = found[2].lower(), found[1]
        elif found := re.fullmatch(r"(\d+)\s*:\s*(.+)", line):
            key, name = int(found[1]), found[2]
        else:
            key, name = index, line
        if legend.setdefault(key, name.strip()) != name.strip():
            raise UsageError(f"{path}: gives {key} to both {legend[key]} and {name}")
    return legend


def read_legend(path: Path) -> Legend:
    parse = _from_yaml if is_yaml(path) else _from_csv if path.suffix.lower() == ".csv" else _from_lines
    try:
        legend = parse(path)
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror})") from None
    except (TypeError, ValueError):
        legend = {}
    if not legend or not all(legend.values()):
        raise UsageError(f"{path}: does not list class names" + (" under 'names'" if is_yaml(path) else ""))
    if not all(0 <= key <= UNLABELLED for key in legend if isinstance(key, int)):
        raise UsageError(f"{path}: numbers a class outside the limit of {MAX_CLASSES} classes")
    return legend


def find_legend_file(folder: Path, files: Iterable[Path]) -> Path | None:
    """In the dataset, or above it when `folder` is one split of it."""
    above = [path for name in FILE_NAMES if (path := folder.resolve().parent / name).is_file()]
    inside = sorted((path for path in files if path.name in FILE_NAMES), key=lambda path: FILE_NAMES.index(path.name))
    is_split = re.fullmatch(r"train|val|valid|validation|test", folder.resolve().name, re.IGNORECASE)
    return next(iter(inside + (above if is_split else [])), None)


def by_number(legend: Legend) -> list[str]:
    """The names of 0, 1, 2 and so on. Colours count in the order listed."""
    numbered = {key if isinstance(key, int) else place: name for place, (key, name) in enumerate(legend.items())}
    return [numbered.get(index, f"class_{index}") for index in range(max(numbered) + 1)]
