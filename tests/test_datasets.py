import json
import shutil
from pathlib import Path

import cv2
import exports
import numpy as np
import pytest
from exports import CLASSES, save, scenes

from rtseg.datasets.census import Census
from rtseg.datasets.folder import open_dataset
from rtseg.datasets.split import search_folds, search_split


@pytest.mark.parametrize("tool", ["cvat", "roboflow_masks", "palette_masks", "yolo", "coco"])
def test_every_tool_s_export_gives_the_same_labels(tool):
    getattr(exports, tool)("set")
    dataset = open_dataset(Path("set"))
    assert sorted(dataset.classes) == sorted(CLASSES)
    assert len(dataset.pictures) == len(scenes())
    for picture in dataset.pictures:
        (image, labels), (wanted_image, wanted, _) = picture.read(), scenes()[int(picture.path.stem)]
        assert np.array_equal(image, wanted_image)
        assert (np.array(dataset.classes)[labels.mask] == np.array(CLASSES)[wanted]).mean() > 0.99
    assert len(dataset.part("val")) == (3 if tool == "yolo" else 0)


def rewrite_coco(change):
    document = json.loads((path := Path("set/annotations/instances_default.json")).read_bytes())
    change(document)
    path.write_text(json.dumps(document))


FAULTS = {
    "3.png: has no mask": ("cvat", lambda: Path("set/SegmentationClass/3.png").unlink()),
    "3.png: the mask is 8x8": ("cvat", lambda: save("set/SegmentationClass/3.png", np.zeros((8, 8, 3), np.uint8))),
    "3.png: the colour #010203": (
        "cvat",
        lambda: save("set/SegmentationClass/3.png", np.full((128, 160, 3), (1, 2, 3), np.uint8)),
    ),
    "3.png: the index 7": ("palette_masks", lambda: save("set/masks/3.png", np.full((128, 160), 7, np.uint8))),
    "3.jpg: JPEG changes": ("palette_masks", lambda: Path("set/masks/3.png").rename("set/masks/3.jpg")),
    "3.png: not a readable": ("palette_masks", lambda: save("set/images/3.png", "")),
    "3.txt, line 2: not a YOLO": ("yolo", lambda: save("set/labels/train/3.txt", "\ncone 1 1 1 1")),
    "3.txt, line 1: class 5": ("yolo", lambda: save("set/labels/train/3.txt", "5 0.5 0.5 0.1 0.1")),
    "3.txt, line 1: coordinates": ("yolo", lambda: save("set/labels/train/3.txt", "0 50 50 10 10")),
    "data.yaml: does not list": ("yolo", lambda: save("set/data.yaml", "nc: 2")),
    "split.json: 99.png is not": ("yolo", lambda: save("set/split.json", '{"train": ["99.png"]}')),
    "3.png, which is not in": ("coco", lambda: Path("set/pictures/3.png").unlink()),
    "not the stated 9x128": ("coco", lambda: rewrite_coco(lambda d: d["images"][0].update(width=9))),
    "an unlisted category_id": ("coco", lambda: rewrite_coco(lambda d: d["annotations"][0].update(category_id=7))),
    "does not add up": ("coco", lambda: rewrite_coco(lambda d: d["annotations"][4]["segmentation"].update(counts=[5]))),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_wrong_file_is_named_with_its_cause(cli, cause):
    tool, spoil = FAULTS[cause]
    getattr(exports, tool)("set")
    spoil()
    status, _, err = cli("audit", "set")
    assert (status, err.count("\n")) == (2, 1)
    assert cause in err


def test_audit_counts_classes_and_keeps_duplicates_in_train(cli):
    exports.palette_masks("set")
    for folder in ("images", "masks"):
        shutil.copy(f"set/{folder}/0.png", f"set/{folder}/copy.png")
    save("set/images/brighter.png", scenes()[1][0] + 3)
    save("set/masks/brighter.png", scenes()[1][1])
    assert cli("audit", "set", "--report", "r.json", "--plot", "p.png", "--split", "s.json")[0] == 0
    report = json.loads(Path("r.json").read_text())
    assert report["classes"]["cone"] == {"instances": 16, "images": 16, "pixel_share": pytest.approx(1080 / 20480)}
    assert report["exact_duplicates"] == [["images/0.png", "images/copy.png"]]
    assert [Path(name).stem for name in report["near_duplicates"]] == ["0", "1", "brighter", "copy"]
    assert set(report["near_duplicates"]) < set(report["split"]["train"])
    assert len(open_dataset(Path("set"), split_file=Path("s.json")).part("val")) in (2, 3)
    assert cv2.imread("p.png").std() > 10


@pytest.mark.parametrize("seed", range(3))
def test_a_search_shares_out_a_rare_class_and_keeps_look_alikes_together(seed):
    rng = np.random.default_rng(seed)
    instances = rng.poisson([5, 1, 0.25], (100, 3))
    pairs = np.arange(20).reshape(10, 2)
    census = Census(
        instances, instances * rng.integers(50, 150, (100, 3)), np.ones(100), np.zeros(100), [""] * 100, pairs
    )
    split, folds = np.array(search_split(census, seed)), search_folds(census, 5)
    assert (split[:20] == "train").all()
    assert (folds[pairs[:, 0]] == folds[pairs[:, 1]]).all()
    for chosen, share in [(split == "val", 0.15), (split == "test", 0.15), *((folds == n, 0.2) for n in range(5))]:
        assert chosen.sum() == 100 * share
        assert census.measures[chosen].sum(0) / census.measures.sum(0) == pytest.approx(share, abs=0.05)
