from dataclasses import replace
from fractions import Fraction

import cv2
import numpy as np
import pytest
from helpers import SAMPLE, motion

from rtseg.camera.motion import Camera
from rtseg.masks.background import BackgroundSmoother
from rtseg.masks.outlines import OutlineSmoother
from rtseg.network.heads import MAX_LEAD
from rtseg.video.file import FileSource
from rtseg.video.frame import BT709, Frame

SHAPE = (60, 120)
NOBODY = np.full((120, 240), -9, np.float32)
FLAT = np.zeros(SHAPE, np.uint8)


def scores_of(labels):
    return np.where(labels[..., None] == np.arange(4), 0, -MAX_LEAD).astype(np.float32)


def smooth(smoother, labels, is_seen=True, **how):
    scores = scores_of(labels) if is_seen else None
    return smoother.update(scores, NOBODY, motion(**{"luma": FLAT} | how)).argmax(2)


@pytest.mark.parametrize("seed", range(4))
def test_the_camera_s_pan_and_zoom_are_measured(seed):
    rng, frame = np.random.default_rng(seed), next(FileSource(SAMPLE).frames())
    matrix = np.c_[np.eye(2) * rng.uniform(0.98, 1.02), rng.uniform(-25, 25, 2)]
    luma = cv2.warpAffine(frame.planes[0], matrix, frame.size, borderMode=cv2.BORDER_REFLECT)
    camera = Camera(frame.size)
    camera.update(frame)
    found = camera.update(Frame(1, Fraction(1, 25), (luma, *frame.planes[1:]), BT709))
    assert not found.is_cut
    assert found.move(np.array([640, 360])) == pytest.approx(matrix @ (640, 360, 1), abs=0.7)


@pytest.mark.parametrize("seed", range(4))
def test_one_frame_of_noise_is_removed(seed):
    rng, smoother = np.random.default_rng(seed), BackgroundSmoother()
    labels = rng.integers(0, 4, SHAPE)
    smooth(smoother, labels, is_cut=True)
    assert np.array_equal(smooth(smoother, rng.integers(0, 4, SHAPE)), labels)


@pytest.mark.parametrize("every", [1, 5])
def test_a_thin_post_follows_a_pan_without_lag_or_fading(every):
    smoother = BackgroundSmoother()
    for step in range(30):
        post = np.zeros(SHAPE, int)
        post[:, round(10 + 2.6 * step) :][:, :2] = 3
        found = smooth(smoother, post, step % every == 0, shift=(2.6 * 4, 0), is_cut=step == 0)
        columns = np.flatnonzero(found[30] == 3)
        assert len(columns) in (1, 2, 3)
        assert columns.mean() == pytest.approx(10.5 + 2.6 * step, abs=1)


def test_a_post_leaves_no_ghost_where_the_camera_s_motion_is_unsure():
    smoother = BackgroundSmoother()
    for step in range(10):
        post = np.zeros(SHAPE, int)
        post[:, 10 + 3 * step :][:, :2] = 3
        moved = replace(motion(is_cut=step == 0, luma=FLAT), is_sure=False)
        assert np.array_equal(smoother.update(scores_of(post), NOBODY, moved).argmax(2), post)


@pytest.mark.parametrize("every", [1, 5])
def test_a_score_graphic_stays_put_while_the_camera_pans(every):
    rng, smoother = np.random.default_rng(0), BackgroundSmoother()
    scene, graphic = rng.integers(0, 256, (60, 300), np.uint8), rng.integers(0, 256, (14, 40), np.uint8)
    labels = np.zeros(SHAPE, int)
    labels[10:24, 40:80] = 2
    for step in range(20):
        luma = scene[:, 3 * step :][:, :120].copy()
        luma[10:24, 40:80] = graphic
        found = smooth(smoother, labels, step % every == 0, shift=(-12, 0), is_cut=step == 0, luma=luma)
    assert (found != labels).sum() < 0.3 * graphic.size


def test_a_cut_forgets_at_once_and_a_lasting_change_wins_within_half_a_second():
    smoother = BackgroundSmoother()
    smooth(smoother, np.full(SHAPE, 1), is_cut=True)
    assert (smooth(smoother, np.full(SHAPE, 2), is_cut=True) == 2).all()
    assert [smooth(smoother, np.full(SHAPE, 0)).max() for _ in range(12)][::11] == [2, 0]


def test_scores_that_come_now_and_then_are_eased_in_as_evenly_as_if_they_came_in_every_frame():
    often, seldom = BackgroundSmoother(), BackgroundSmoother()
    for step in range(15):
        scores, moved = scores_of(np.full(SHAPE, step >= 5)), motion(is_cut=step == 0, luma=FLAT)
        found = seldom.update(None if step % 5 else scores, NOBODY, moved)
        assert np.allclose(found, often.update(scores, NOBODY, moved), atol=0.3)
        assert np.array_equal(scores, scores_of(np.full(SHAPE, step >= 5)))


def test_picture_that_enters_continues_the_border_and_then_takes_its_first_scores_at_once():
    smoother, labels = BackgroundSmoother(), np.zeros(SHAPE, int)
    labels[:20] = 1
    smooth(smoother, labels, is_cut=True)
    for _ in range(4):
        assert np.array_equal(smooth(smoother, labels, is_seen=False, shift=(8, 0)), labels)
    labels[30:, 2:4] = 3
    assert np.array_equal(smooth(smoother, labels, shift=(8, 0)), labels)


def runner(x):
    """A picture of somebody at `x`, and their logits."""
    rows, columns = np.mgrid[:120, :120]
    logits = np.clip(3 * (8 - np.hypot(2 * (columns - x), rows - 30) / 2), -9, 9).astype(np.float32)
    return (110 + 10 * logits).astype(np.uint8), logits


@pytest.mark.parametrize("speed", [0, 1.3, 7, 30])
def test_outlines_are_steadied_and_a_runner_leaves_no_ghost(speed):
    rng, smoother, errors = np.random.default_rng(0), OutlineSmoother(), []
    for step in range(20):
        luma, exact = runner(15 + speed * step % 90)
        noisy = exact + np.float32(rng.normal(0, 0.7))
        found = smoother.update(noisy.copy(), motion(is_cut=step == 0, luma=luma)) > 0
        assert not found[exact < -4.5].any()
        assert found[exact > 4.5].all()
        errors.append([(found != (exact > 0)).sum(), ((noisy > 0) != (exact > 0)).sum()])
    smoothed, raw = np.sum(errors, 0)
    assert smoothed < 0.8 * raw or speed > 5
