"""Class names, from the files that labelling tools write beside their labels."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

import yaml

from rtseg.core.errors import UsageError
from rtseg.datasets.labelled import read_text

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


def _from_yaml(text: str) -> Legend:
    names = yaml.safe_load(text)["names"]
    return {int(index): str(name) for index, name in (names.items() if isinstance(names, dict) else enumerate(names))}


def _from_csv(text: str) -> Legend:
    rows = csv.reader(text.splitlines(), delimiter=";" if ";" in text.partition("\n")[0] else ",")
    return {int(row[0]): row[1].strip() for row in rows if row and row[0].strip().isdigit()}


def _from_lines(text: str) -> Legend:
    """Each line is `name`, CVAT's `name:r,g,b::`, or `name:#rrggbb`."""
    legend: Legend = {}
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("# ")]
    for index, line in enumerate(lines):
        if found := re.match(r"(.+?):\s*(\d+),\s*(\d+),\s*(\d+)", line):
            legend["#" + bytes(map(int, found.groups()[1:])).hex()] = found[1]
        elif found := re.fullmatch(r"(.+?):\s*(#[0-9a-fA-F]{6})", line):
            legend[found[2].lower()] = found[1]
        else:
            legend[index] = line
    return legend


def read_legend(path: Path) -> Legend:
    parse = {".yaml": _from_yaml, ".yml": _from_yaml, ".csv": _from_csv}.get(path.suffix.lower(), _from_lines)
    try:
        legend = parse(read_text(path))
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror})") from None
    except (yaml.YAMLError, LookupError, TypeError, ValueError):
        legend = {}
    if not legend:
        raise UsageError(f"{path}: does not list class names" + (" under 'names'" if parse is _from_yaml else ""))
    return legend


def find_legend(folder: Path, files: Iterable[Path]) -> Legend | None:
    """In the dataset, or above it when `folder` is one split of it."""
    above = [path for name in FILE_NAMES if (path := folder.resolve().parent / name).is_file()]
    inside = sorted((path for path in files if path.name in FILE_NAMES), key=lambda path: FILE_NAMES.index(path.name))
    is_split = re.fullmatch(r"train|val|valid|validation|test", folder.resolve().name, re.IGNORECASE)
    return next(map(read_legend, inside + (above if is_split else [])), None)


def by_number(legend: Legend) -> list[str]:
    """The names of 0, 1, 2 and so on. Colours count in the order listed."""
    numbered = {key if isinstance(key, int) else place: name for place, (key, name) in enumerate(legend.items())}
    return [numbered.get(index, f"class_{index}") for index in range(max(numbered) + 1)]
