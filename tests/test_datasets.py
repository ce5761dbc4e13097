import itertools
import json
import shutil
from pathlib import Path

import cv2
import exports
import numpy as np
import pytest
from exports import CLASSES, save, scenes

from rtseg.datasets.census import Census, take_census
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
    "NaN": ("coco", lambda: rewrite_coco(lambda d: d["annotations"][0].update(segmentation=[[0, 0, 9, np.nan, 5, 5]]))),
    "or NaN": ("coco", lambda: rewrite_coco(lambda d: d["annotations"][0].update(segmentation=[], bbox=[np.nan] * 4))),
    "far outside": ("coco", lambda: rewrite_coco(lambda d: d["annotations"][0].update(segmentation=[[0, 1e9] * 3]))),
    "two images have the id 0": ("coco", lambda: rewrite_coco(lambda d: d["images"][1].update(id=0))),
    "line 2: not valid YAML (a Windows path": (
        "yolo",
        lambda: save("set/data.yaml", 'names: [a, b]\npath: "C:\\Users\\me"'),
    ),
    "a key is repeated": ("yolo", lambda: save("set/data.yaml", "names:\n  0: a\n  1: b\n  1: c")),
    "line 3: must hold": ("roboflow_masks", lambda: save("set/_classes.csv", "name;value\ngrass;0\ncone;n/a")),
    "nc is 3, and names lists 2": ("yolo", lambda: save("set/data.yaml", "nc: 3\nnames: [a, b]")),
    "3.txt, line 1: holds keypoints": ("yolo", lambda: save("set/labels/train/3.txt", "0 .7 .4 .1 .2 .7 .3 .7 .5")),
    "line 1: holds keypoints": ("yolo", lambda: save("set/labels/train/3.txt", "0 .7 .4 .1 .2 .7 .3 2 0 0 0")),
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


def counts(folder="set"):
    dataset = open_dataset(Path(folder))
    census = take_census(dataset.pictures, len(dataset.classes))
    return dict(zip(dataset.classes, zip(census.instances.sum(0), census.areas.sum(0), strict=True), strict=True))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("names: cone, bib", ["cone", "bib"]),
        ("path: C:\\Users\\me\nnc: 2\nnames:\n  1: bib\n  '0': cone", ["cone", "bib"]),
        ("names: [no, 010]", ["no", "010"]),
        ("names: [cone, cone]", ["cone"]),
    ],
)
def test_data_yaml_is_read_as_people_type_it(text, names):
    exports.yolo("set")
    save("set/data.yaml", text)
    wanted = dict.fromkeys(names, 2 * len(scenes()) / len(names)) | {"background": 0}
    assert {name: instances for name, (instances, _) in counts().items()} == wanted


@pytest.mark.parametrize("keypoint", [" 0.5 0.5", " 0.5 0.5 2"])
def test_of_a_yolo_pose_the_box_is_read(keypoint):
    for folder in ("set", "boxes"):
        exports.yolo(folder, as_boxes=True)
    save("set/data.yaml", f"names: {json.dumps(CLASSES[1:])}\nkpt_shape: [2, {len(keypoint.split())}]")
    for path in Path("set/labels").rglob("*.txt"):
        save(path, "\n".join(row + 2 * keypoint for row in path.read_text("utf-8-sig").splitlines()))
    assert counts() == counts("boxes")


def test_coco_with_numbers_as_text_and_nan_for_what_is_missing():
    def loosen(document):
        for annotation in document["annotations"]:
            annotation.update(iscrowd="0", bbox=np.nan, image_id=float(annotation["image_id"]))
        document["images"][0]["width"] = np.nan

    exports.coco("set")
    wanted, path = counts(), Path("set/annotations/instances_default.json")
    path.write_text(json.dumps(json.loads(path.read_bytes(), parse_int=str)))
    rewrite_coco(loosen)
    assert counts() == wanted
    assert not any(shape.is_crowd for shape in open_dataset(Path("set")).pictures[0].read()[1].shapes)


def test_a_split_file_from_windows_or_roboflow():
    exports.yolo("set")
    save("set/split.json", json.dumps({"Train": ["images\\train\\0.png"], "valid": ["1.png"], "seed": 3}))
    assert [picture.split for picture in open_dataset(Path("set")).pictures[:3]] == ["train", "val", None]


def film(shots, length, order):
    """Pans across a scene of its own for each shot, too quickly for near-duplicates. Gives each picture's shot."""
    rng, frames = np.random.default_rng(0), []
    for shot in range(shots):
        scene = cv2.resize(rng.integers(0, 256, (4, 3), np.uint8)[rng.integers(4, size=(18, 80))], (800, 180))
        frames += [(shot, scene[:, 20 * step :][:, :320]) for step in range(length)]
    frames = [frames[row] for row in order(len(frames))]
    for row, (_, image) in enumerate(frames):
        save(f"set/images/{row}.png", image)
        save(f"set/labels/{row}.txt", "0 0.5 0.5 0.1 0.1")
    return np.array([shot for shot, _ in frames])


@pytest.mark.parametrize("order", [range, np.random.default_rng(0).permutation], ids=["in order", "shuffled"])
def test_a_searched_split_keeps_each_shot_on_one_side(order):
    shots = film(7, 6, order)
    census = take_census(open_dataset(Path("set")).pictures, 2)
    for parts, count in ((np.array(search_split(census)), 3), (search_folds(census, 5), 5)):
        assert len(set(parts)) == count
        assert all(len(set(parts[shots == shot])) == 1 for shot in shots)


def test_a_single_shot_is_split_into_stretches_with_a_warning(cli):
    film(1, 21, range)
    status, out, _ = cli("audit", "set", "--split", "s.json")
    parts = [picture.split for picture in open_dataset(Path("set"), split_file=Path("s.json")).pictures]
    assert (status, "flatter" in out, parts.count("val"), parts.count("test")) == (0, True, 3, 3)
    assert len(list(itertools.groupby(parts))) <= 5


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
    shots = np.r_[np.arange(20) // 2, 10 + np.arange(80)]
    areas = instances * rng.integers(50, 150, (100, 3))
    census = Census(instances, areas, np.ones(100), np.zeros(100), [""] * 100, pairs, shots, shots, [0] * 100)
    split, folds = np.array(search_split(census, seed)), search_folds(census, 5)
    assert (split[:20] == "train").all()
    assert (folds[pairs[:, 0]] == folds[pairs[:, 1]]).all()
    for chosen, share in [(split == "val", 0.15), (split == "test", 0.15), *((folds == n, 0.2) for n in range(5))]:
        assert chosen.sum() == 100 * share
        assert census.measures[chosen].sum(0) / census.measures.sum(0) == pytest.approx(share, abs=0.05)
