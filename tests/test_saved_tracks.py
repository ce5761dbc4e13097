"""Reading tracks as users save them."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulated_match import joined, track_rows

from rtseg.core.errors import UsageError
from rtseg.match import reading
from rtseg.match.reading import BOX, PLACE, read_tracks

TIMES = 100 + np.arange(8) / 25
ROWS = joined(track_rows(1, TIMES, (31.25, -7.5), number=10), track_rows(2, TIMES, (np.nan, np.nan), "ball"))
ROWS = ROWS.assign(x=1234.5, y=ROWS["y"].fillna(5))
CLEAN = ROWS.to_csv(index=False)
GERMAN = ROWS.to_csv(index=False, sep=";", decimal=",")


@pytest.fixture(autouse=True)
def in_several_chunks(monkeypatch):
    monkeypatch.setattr(reading, "CHUNK_ROWS", 10)


def read(content):
    Path("t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_tracks(Path("t.csv"), BOX, ("state", *PLACE))


SAME = {
    "json lines": ROWS.to_json(orient="records", lines=True),
    "json with NaN": ROWS.to_json(orient="records", lines=True).replace("null", "NaN"),
    "semicolons": GERMAN,
    "thousands": GERMAN.replace("1234,5", "1.234,5").replace("\n25", "\n2.5"),
    "quoted commas": ROWS.to_csv(index=False, decimal=","),
    "all quoted": ROWS.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "reordered": ROWS.iloc[::-1, ::-1].assign(note="good run").to_csv(),
    "utf-16 tabs": ROWS.to_csv(index=False, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "bom": CLEAN.encode("utf-8-sig"),
    "title": f"Köln, 2. Halbzeit\n\n{GERMAN};;;;\n\n".encode("cp1252"),
    "capitals": CLEAN.upper().replace("TRACK_ID", "Track ID"),
    "padded": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n").replace("view,", "view"),
    "pasted twice": CLEAN + CLEAN,
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_saved_again_reads_the_same(name):
    clean = read(CLEAN)
    assert clean.loc[0, ["frame", "x", "pitch_x", "number"]].tolist() == [2500, 1234.5, 31.25, 10]
    pd.testing.assert_frame_equal(read(SAME[name]), clean)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (CLEAN.splitlines()[0], "no rows"),
        ("1,1,5,5,9,9,0.9,-1,-1,-1\n", "no header"),
        (b"PK\x03\x04" + bytes(range(256)), "workbook"),
        (bytes(range(256)) * 9, "not rtseg's tracks"),
        ('{\n  "format_version": 1\n}', "line 1: not one JSON object"),
        (SAME["json lines"][:-20], "line 16: not one JSON object"),
        (CLEAN[:-60], "line 17: .* is empty"),
        (ROWS.drop(columns="shot").to_csv(), "lacks the column shot"),
        (CLEAN.replace("pitch_y", "pitch_x"), "two columns are named pitch_x"),
        (GERMAN.replace(";", ","), "line 2: has more cells"),
        (GERMAN.replace("100,12", "12. Okt"), "line 8: time_s is '12. Okt', not a number"),
        (ROWS.round({"time_s": 0}).to_csv(), "time_s does not keep step"),
        (CLEAN.replace("31.25", "inf"), "too large"),
        (CLEAN.replace("main", "haupt"), "view is 'haupt'"),
        (CLEAN + CLEAN.replace("31.25", "4"), "line 19: .*several runs"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_anything_else_gets_one_line_with_its_cause(content, cause):
    with pytest.raises(UsageError, match=f"^t.csv.*{cause}") as refusal:
        read(content)
    assert "\n" not in str(refusal.value)
