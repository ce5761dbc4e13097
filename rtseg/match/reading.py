"""Reads saved tracks: CSV, also as a spreadsheet saves it again, or JSON Lines."""

import csv
import itertools
import json
import logging
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, TextIO

import msgspec
import numpy as np
import pandas as pd

from rtseg.core.errors import UsageError
from rtseg.match.cells import TEXT, TYPES, BadCell, typed

KEYS = ("frame", "time_s", "shot", "track_id", "class")
BOX = ("x", "y", "w", "h")
PLACE = ("pitch_x", "pitch_y", "number", "view")  # which the first release did not write
CHUNK_ROWS = 50_000
SAMPLE_LINES, MAX_LINE_LENGTH = 500, 10_000  # in which the header and the decimal mark are looked for
SPREADSHEET_ROWS = 2**20 - 1  # below the header


def read_tracks(path: Path, required: Collection[str] = (), optional: Collection[str] = ()) -> pd.DataFrame:
    """The rows in order of frame, with the columns in `KEYS` and those asked for.

    An unknown value is NaN, as is all of an optional column that the file lacks.
    """
    required = [*KEYS, *required]
    try:
        with _open(path) as file:
            chunks = [_typed_chunk(chunk, mark, required, optional) for chunk, mark in _chunks(file)]
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror})") from None
    except BadCell as error:
        raise UsageError(f"{path}, {error}") from None
    except (ValueError, csv.Error) as error:
        raise UsageError(f"{path}: {' '.join(str(error).split('C error: ')[-1].split())}") from None
    if not (chunks := [chunk for chunk in chunks if len(chunk)]):
        raise UsageError(f"{path}: holds no rows; nobody was tracked")
    for name in TEXT.intersection(chunks[0]):  # with the same categories throughout, a cell stays one byte
        categories = sorted({text for chunk in chunks for text in chunk[name].cat.categories})
        for chunk in chunks:
            chunk[name] = chunk[name].cat.set_categories(categories)
    rows = pd.concat(chunks)
    chunks.clear()
    if len(rows) == SPREADSHEET_ROWS:
        logging.getLogger("rtseg").warning("%s ends at a spreadsheet's last row, so it was probably cut short", path)
    return _as_one_run(rows, path)


def _open(path: Path) -> TextIO:
    """Only a class's name can hold more than ASCII, so a Windows code page does no harm."""
    with path.open("rb") as file:
        is_utf16 = file.read(2) in (b"\xff\xfe", b"\xfe\xff")
    return path.open(encoding="utf-16" if is_utf16 else "utf-8-sig", errors="replace")


def _column_name(header: str) -> str:
    return re.sub(r"[\s-]+", "_", header.strip().lower())


def _chunks(file: TextIO) -> Iterator[tuple[pd.DataFrame, str]]:
    """Rows indexed by their line numbers, and the file's decimal mark."""
    sample = [file.readline(MAX_LINE_LENGTH) for _ in range(SAMPLE_LINES)]
    file.seek(0)
    first = next((line.strip() for line in sample if line.strip()), "")
    if not first:
        raise ValueError("the file is empty")
    if first.startswith("{"):
        return ((chunk, ".") for chunk in _json_chunks(file))
    if first.startswith("PK\x03\x04"):
        raise ValueError("is a workbook or an archive; save the tracks as CSV")
    for (index, line), separator in itertools.product(enumerate(sample), ",;\t|"):
        header = [_column_name(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
        if len(set(header) & set(KEYS)) > 1:
            mark = _decimal_mark(header, csv.reader(sample[index + 1 :], delimiter=separator))
            return ((chunk, mark) for chunk in _csv_chunks(file, header, index + 1, separator, mark))
    raise ValueError(f"not rtseg's tracks as .csv or .jsonl: no header names the columns {', '.join(KEYS)}")


def _decimal_mark(header: list[str], rows: Iterator[list[str]]) -> str:
    """Three digits after a mark may be thousands, so only other counts tell."""
    cells = " ".join(cell for row in rows for name, cell in zip(header, row, strict=False) if name in TYPES)
    marks = re.findall(r"\d([.,])(?:\d{1,2}|\d{4,})(?!\d)", cells)
    return "," if marks.count(",") > marks.count(".") else "."


def _csv_chunks(file: TextIO, header: list[str], header_line: int, separator: str, mark: str) -> Iterator[pd.DataFrame]:
    if twice := [name for name in TYPES if header.count(name) > 1]:
        raise ValueError(f"two columns are named {twice[0]}")
    for _ in range(header_line):
        file.readline()
    # A spare column takes the separator with which some programs end each row, and shows a row that is too long.
    names = [name if name in TYPES else f"_{index}" for index, name in enumerate([*header, ""])]
    chunks = pd.read_csv(
        file,
        sep=separator,
        decimal=mark,
        names=names,
        dtype=dict.fromkeys(TEXT, "category"),
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
        chunksize=CHUNK_ROWS,
    )
    too_long = "has more cells than the header; decimal commas need semicolons between the cells, or quotes"
    try:
        for chunk in chunks:
            if not isinstance(chunk.index, pd.RangeIndex):  # pandas takes the first row's extra cells for an index
                raise BadCell(header_line + 1, too_long)
            chunk.index += header_line + 1
            if (line := chunk[names[-1]].first_valid_index()) is not None:
                raise BadCell(line, too_long)
            yield chunk
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise BadCell(header_line + int(found[1]), too_long) from None
        raise


def _json_chunks(file: TextIO) -> Iterator[pd.DataFrame]:
    decoder = msgspec.json.Decoder(msgspec.defstruct("Row", [(name, Any, None) for name in TYPES], gc=False))
    numbered = ((number, line) for number, line in enumerate(file, 1) if not line.isspace())
    while lines := dict(itertools.islice(numbered, CHUNK_ROWS)):
        try:
            rows = [msgspec.structs.astuple(decoder.decode(line)) for line in lines.values()]
            chunk = pd.DataFrame(rows, index=list(lines), columns=list(TYPES))
        except (msgspec.DecodeError, RecursionError):  # Python's own takes the NaN that it writes, but is slow
            chunk = pd.DataFrame([_json_object(*line) for line in lines.items()], index=list(lines))
        yield chunk


def _json_object(number: int, line: str) -> dict[str, Any]:
    try:
        return dict(**json.loads(line))
    except (ValueError, TypeError, RecursionError):
        raise BadCell(number, "not one JSON object; tracks are CSV, or JSON Lines with a row on each line") from None


def _typed_chunk(chunk: pd.DataFrame, mark: str, required: list[str], optional: Collection[str]) -> pd.DataFrame:
    if missing := [name for name in required if name not in chunk]:
        raise ValueError(f"lacks the column{'s' * (len(missing) > 1)} {', '.join(missing)} of rtseg's tracks")
    chunk = chunk.reindex(columns=[*required, *optional])
    if not pd.api.types.is_integer_dtype(chunk["frame"]):
        is_header = chunk["frame"].astype(str).str.strip().str.lower() == "frame"
        chunk = chunk[~is_header].dropna(how="all")
    return pd.DataFrame({name: typed(chunk[name], mark, name in required) for name in chunk})


def _as_one_run(rows: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Ids, shots and the teams' letters mean something within one run only."""
    key = rows["frame"].to_numpy(np.int64) << 32 | rows["track_id"].to_numpy(np.int64)
    order = np.argsort(key, kind="stable")
    is_repeat = np.r_[False, np.diff(key[order]) == 0]
    repeats, originals = rows.iloc[order[is_repeat]], rows.iloc[order[np.roll(is_repeat, -1)]]
    repeated, original = (pd.util.hash_pandas_object(part, index=False) for part in (repeats, originals))
    differs = repeated != original.to_numpy()
    rows = rows.iloc[order[~is_repeat]]
    frame_steps, time_steps, shot_steps = (rows[name].diff() for name in ("frame", "time_s", "shot"))
    several_runs = "if the file joins several runs, give one at a time"
    faults = {
        f"a track has two different rows for this frame; {several_runs}": differs,
        f"the shot's number goes back; {several_runs}": shot_steps < 0,
        "time_s does not keep step with frame; a spreadsheet may have rounded it or misread its decimals": (
            np.sign(frame_steps).iloc[1:] != np.sign(time_steps).iloc[1:]
        ),
    }
    for cause, is_faulty in faults.items():
        if is_faulty.any():
            raise UsageError(f"{path}, line {is_faulty.idxmax()}: {cause}")
    return rows.reset_index(drop=True)
