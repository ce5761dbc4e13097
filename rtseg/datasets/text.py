"""The text files that labels and class names come in."""

import csv
import json
import re
from pathlib import Path
from typing import Any

import yaml

from rtseg.core.errors import UsageError
from rtseg.datasets.labelled import read_text


def read_json(path: Path) -> Any:
    """NaN, which Python and pandas write for a missing value, is read as null."""
    try:
        return json.loads(read_text(path), parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: not valid JSON ({error})") from None


class _TextLoader(yaml.BaseLoader):
    """Reads every value as text, so that a class may be called `no` or `010`, and lets no key replace another."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a key is repeated", problem_mark=node.start_mark)
        return mapping


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def read_yaml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        entries = yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        is_path = "double-quoted" in str(error.context) and "escape" in str(error.problem)
        cause = (
            "a Windows path needs single quotes, as \\ begins an escape in double ones" if is_path else error.problem
        )
        raise UsageError(f"{path}, line {line + 1}: not valid YAML ({cause})") from None
    except (yaml.YAMLError, ValueError):
        raise UsageError(f"{path}: not valid YAML (it holds a character that is not text)") from None
    return entries if isinstance(entries, dict) else {}


def read_table(path: Path) -> dict[int, list[str]]:
    """The cells of each row that has any, by line number. A spreadsheet may have chosen the separator."""
    lines = read_text(path).splitlines()
    last = next((line for line in reversed(lines) if line.strip()), "")
    delimiter = next((mark for mark in ";\t," if mark in re.sub(r'"[^"]*"', "", last).strip()), " ")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise UsageError(f"{path}, line {reader.line_num}: {error}") from None
    return {line: cells for line, cells in rows if any(cells)}
