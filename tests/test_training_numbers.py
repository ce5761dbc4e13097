"""Training the shirt-number network, on drawn people and Pillow's own font."""

import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ImageFont

from rtseg.network.model import load_model
from rtseg.network.number_heads import CROP_PX, NUMBERS, UNREADABLE

pytest.importorskip("segmentation_models_pytorch")
import torch

from rtseg.training.numbers.model import read_bank
from rtseg.training.numbers.task import NumbersTask
from rtseg.training.numbers.torsos import blank_torso, upper_bodies
from rtseg.training.recipe import read_recipe

RECIPE = """
start_from = "random"
steps = 3
batch = 64
[numbers]
people = ["people"]
crops = "crops.zip"
font_folders = ["fonts"]
fonts = ["plain.ttf"]
"""


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("numbers")
    for name in ("people/images", "people/labels", "fonts"):
        (folder / name).mkdir(parents=True)
    image = np.full((200, 200, 3), (60, 140, 90), np.uint8)
    cv2.circle(image, (100, 50), 9, (30, 35, 50), -1)
    cv2.rectangle(image, (85, 60), (115, 160), (40, 30, 200), -1)
    cv2.putText(image, "23", (89, 88), (255, 255, 255), cv2.FontFace("sans"), 18, 700)
    cv2.imwrite(str(folder / "people/images/one.png"), image)
    (folder / "people/labels/one.txt").write_text("0 0.5 0.5 0.2 0.6\n")
    (folder / "fonts/plain.ttf").write_bytes(ImageFont.load_default().font_bytes)
    with zipfile.ZipFile(folder / "crops.zip", "w") as crops:
        crops.writestr("23/one.png", cv2.imencode(".png", image[70:92, 86:114])[1].tobytes())
    (folder / "recipe.toml").write_text(RECIPE)
    return folder / "recipe.toml"


def test_a_player_s_own_number_is_painted_out(recipe):
    ((tile, height),) = upper_bodies(recipe.parent / "people")
    torso = blank_torso(tile, height)
    shirt = torso.pixels[..., -1] == 255
    assert tile[shirt][:, 1].max() > 200 and torso.pixels[shirt][:, 1].max() < 60
    assert (torso.spine_x, torso.half_width) == pytest.approx((0, 0.13), abs=0.02)


def test_a_batch_follows_from_its_step_and_has_both_kinds_of_label(recipe):
    settings = read_recipe(recipe)
    task = NumbersTask(settings, read_bank(settings.numbers, recipe.parent))
    first, other, again = (task.on_device(task.batch(step)) for step in (5, 6, 5))
    assert (first["frames"].shape, first["frames"].dtype) == ((64, CROP_PX, CROP_PX, 3), torch.uint8)
    assert torch.equal(first["frames"], again["frames"]) and not torch.equal(first["frames"], other["frames"])
    assert 0.1 < (first["labels"] == UNREADABLE).float().mean() < 0.6 and len(first["labels"].unique()) > 15


@pytest.mark.parametrize(("old", "new"), [("plain.ttf", "absent.ttf"), ("crops.zip", "recipe.toml")])
def test_a_missing_font_or_a_bad_archive_is_named(recipe, cli, old, new):
    Path("other.toml").write_text(RECIPE.replace(old, new))
    status, _, err = cli("train", "other.toml", "--data", recipe.parent)
    assert (status, new in err) == (2, True)


@pytest.mark.slow
def test_a_recipe_gives_a_model_folder(recipe, cli):
    pytest.importorskip("nncf")
    assert cli("train", recipe, "-o", "run")[0] == 0
    assert load_model("run", NUMBERS).graph("int8").exists()
