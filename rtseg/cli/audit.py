"""`rtseg audit`."""

from argparse import Namespace

from rtseg.cli.console import console, say, show_table
from rtseg.core.plots import PLOT_SUFFIXES
from rtseg.datasets.audit import MEASURES, audit, write_plot
from rtseg.datasets.census import NEAR_DISTANCE, take_census
from rtseg.datasets.folder import open_dataset, write_split
from rtseg.datasets.split import search_split
from rtseg.outputs.claims import check_suffix, claiming
from rtseg.outputs.report import write_report

LISTED = 5


def main(options: Namespace) -> int:
    files = [path for path in (options.report, options.plot, options.split) if path]
    check_suffix(options.plot, PLOT_SUFFIXES)
    dataset = open_dataset(options.dataset, options.classes)
    options.until_the_end.enter_context(
        claiming(files, options.overwrite, [picture.path for picture in dataset.pictures])
    )
    with console.status("counting"):
        census = take_census(dataset.pictures, len(dataset.classes))
        split = search_split(census, abs(options.seed))
    found = audit(dataset, census, split)
    rows = {name: row | {"pixel_share": f"{row['pixel_share']:.1%}"} for name, row in found["classes"].items()}
    show_table(f"{dataset.folder}: {found['pictures']} pictures, {dataset.format}", "class", rows)
    say(f"Groups of exact duplicates (MD5): {len(found['exact_duplicates'])}")
    for group in found["exact_duplicates"][:LISTED]:
        say(f"  {' = '.join(group)}")
    say(f"Pictures with a near-duplicate (pHash within {NEAR_DISTANCE}): {len(found['near_duplicates'])}")
    if found["leaks"]:
        say(f"Near-duplicate pairs across the dataset's own split, which flatter its scores: {len(found['leaks'])}")
        for pair in found["leaks"][:LISTED]:
            say(f"  {' ~ '.join(pair)}")
    say(f"Shots, as far as their looks tell: {found['shots']}")
    if seen := found["held_out_of_trained_shots"]:
        say(f"Pictures that the dataset's own split holds out from a shot that it trains on: {len(seen)}")
    parts = found["split_classes"].values()
    shares = {
        name: {m: "/".join(f"{100 * part[name][m] / whole[m]:.0f}" for part in parts) for m in MEASURES if whole[m]}
        for name, whole in found["classes"].items()
    }
    sizes = "/".join(str(len(names)) for names in found["split"].values())
    show_table(f"Searched split of {sizes} pictures: percent in train/val/test", "class", shares)
    if options.report:
        write_report(options.report, found)
    if options.plot:
        write_plot(options.plot, found)
    if options.split:
        write_split(options.split, [dataset.name_of(picture) for picture in dataset.pictures], split)
    for path in files:
        say(f"Wrote {path}")
    return 0
