"""Turns a column of saved tracks into its type, or names the first cell that cannot be."""

import numpy as np
import pandas as pd

TEXT = {"class", "state", "view"}
TYPES = {
    **dict.fromkeys(("frame", "shot", "track_id"), "int32"),
    **dict.fromkeys(("x", "y", "w", "h", "pitch_x", "pitch_y", "number"), "float32"),
    **dict.fromkeys(TEXT, "category"),
    "time_s": "float64",
}
_COUNTS = {"frame", "shot", "track_id", "number"}
_CHOICES = {"state": ("seen", "predicted"), "view": ("main", "other", "none")}
MAX_TIME_S = 30 * 24 * 3600
_LIMITS = {"time_s": MAX_TIME_S, "number": 999} | dict.fromkeys(("x", "y", "w", "h"), 100_000)
_LARGEST = 2**31 - 1


class BadCell(ValueError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


def typed(cells: pd.Series, decimal_mark: str, is_required: bool) -> pd.Series:
    """`cells` is named after its column, and indexed by line."""
    name = str(cells.name)
    values = _words(cells) if name in TEXT else _numbers(cells, decimal_mark)
    if is_required and values.hasnans:
        raise BadCell(values.isna().idxmax(), f"{name} is empty")
    return values.astype(TYPES[name])


def _refuse(cells: pd.Series, is_bad: pd.Series, cause: str) -> None:
    if is_bad.any():
        line = is_bad.idxmax()
        raise BadCell(line, f"{cells.name} is {str(cells[line])[:40]!r}, {cause}")


def _words(cells: pd.Series) -> pd.Series:
    cells = cells.astype("category" if isinstance(cells.dtype, pd.CategoricalDtype) else "string").astype("category")
    words = cells.map(lambda text: text.strip().lower() or None, na_action="ignore").astype("category")
    if choices := _CHOICES.get(str(cells.name)):
        _refuse(cells, words.notna() & ~words.isin(choices), f"not {' or '.join(choices)}")
    return words.cat.set_categories(words.cat.categories.astype("str")).cat.remove_unused_categories()


def _numbers(cells: pd.Series, decimal_mark: str) -> pd.Series:
    values = cells.astype(float) if cells.dtype.kind in "iuf" else _spelled_numbers(cells, decimal_mark)
    _refuse(cells, values.abs() > _LIMITS.get(str(cells.name), _LARGEST), "which is too large")
    if cells.name in _COUNTS:
        _refuse(cells, (values < 0) | (values > np.floor(values)), "not a whole number from 0")
    return values


def _spelled_numbers(cells: pd.Series, decimal_mark: str) -> pd.Series:
    """Those that a spreadsheet has formatted: padded, with marks between thousands, or with a typographic minus."""
    if cells.isna().all():
        return cells.astype(float)
    if pd.api.types.infer_dtype(cells) in ("integer", "floating", "mixed-integer-float"):
        return cells.astype(float)
    text = cells.astype("string").str.strip().str.lstrip("'").str.replace("\u2212", "-")
    grouping = f"[{'.' if decimal_mark == ',' else ','} '\u2019\u00a0\u202f]"
    is_grouped = text.str.fullmatch(rf"-?[1-9]\d{{0,2}}({grouping}\d{{3}})+([{decimal_mark}]\d*)?", na=False)
    text = text.mask(is_grouped, text.str.replace(grouping, "", regex=True))
    values = pd.to_numeric(text.str.replace(decimal_mark, "."), errors="coerce").astype(float)
    cause = "not a number (if a spreadsheet made a date of it, import the tracks again with . as the decimal mark)"
    _refuse(cells, values.isna() & (text.fillna("") != ""), cause)
    return values
