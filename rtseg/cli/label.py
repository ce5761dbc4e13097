"""`rtseg label`."""

from argparse import Namespace

from rtseg.training.box_masks import write_box_masks


def main(options: Namespace) -> int:
    write_box_masks(options.folder, options.output, options.overwrite)
    print(f"Wrote model-labelled masks to {options.output}")
    return 0
