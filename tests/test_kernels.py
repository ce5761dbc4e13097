"""Seeded property tests: each numba kernel against a plain version."""

import cv2
import numpy as np
import pytest

from rtseg.core.classes import Label
from rtseg.core.geometry import box_iou
from rtseg.core.results import TrackedObject
from rtseg.detect import boxes
from rtseg.detect.ball import find_candidates
from rtseg.detect.blobs import find_blobs
from rtseg.detect.leads import leads, weak_patches
from rtseg.detect.owners import claim_pixels
from rtseg.masks.compose import paint_classes, paint_people
from rtseg.masks.outlines import BLOCK, MAX_NUDGE, edge_blocks, nudge
from rtseg.outputs.canvas import Canvas
from rtseg.outputs.markers import draw_ball
from rtseg.outputs.outlines import _trace
from rtseg.video.frame import BT709, Frame, resize, rgb_to_yuv, yuv_to_rgb


@pytest.fixture(params=range(8))
def rng(request):
    return np.random.default_rng(request.param)


def hills(rng, *channels):
    height, width = rng.integers(8, 40, 2)
    return cv2.resize(rng.normal(0, 3, (5, 6, *channels)).astype(np.float32), (width, height))


def test_blobs_are_the_connected_components(rng):
    logits = hills(rng) + rng.normal(0, 1)
    logits = (logits + rng.normal(0, 1, logits.shape)).astype(np.float32)
    stats = cv2.connectedComponentsWithStats((logits > 0).astype(np.uint8), connectivity=4)[2][1:]
    expected = sorted([x, y, x + w, y + h, area] for x, y, w, h, area in stats.tolist() if area >= 2)
    blobs = find_blobs(logits, 2)
    assert sorted(np.c_[blobs["box"], blobs["area"]].tolist()) == expected
    assert ((blobs["probability"] > 0.5) & (blobs["probability"] <= 1)).all()


def test_the_background_is_the_argmax_of_interpolated_scores(rng):
    scores, (height, width) = hills(rng, 4), rng.integers(5, 300, 2).tolist()
    full = np.sort(resized := cv2.resize(scores, (width, height)), 2)
    is_clear = full[..., -1] - full[..., -2] > 1e-3
    assert np.array_equal(paint_classes(scores, height, width)[is_clear], resized.argmax(2)[is_clear])


def test_people_are_painted_where_the_interpolated_outline_is_positive(rng):
    outline, mask = hills(rng), np.zeros(rng.integers(5, 300, 2), np.uint8)
    paint_people(mask, outline, np.zeros(outline.shape, np.int16), np.array([7], np.int8))
    full = cv2.resize(outline, mask.shape[::-1])
    assert np.array_equal(mask[np.abs(full) > 1e-3], 7 * (full > 0)[np.abs(full) > 1e-3])


def test_each_box_claims_its_own_side_of_an_overlap(rng):
    x, y = rng.uniform(0, 40, 2)
    pair = np.array([[x, y, x + 30, y + 80], [x + 20, y, x + 50, y + 80], [-90, -90, -50, -50]], np.float32)
    owners = claim_pixels(pair, 80, 80)
    row = owners[int(y + 40) // 2]
    assert (row[int(x + 18) // 2], row[int(x + 33) // 2], row[-1]) == (0, 1, -1)
    assert owners.max() == 1


def noise(rng, width, height):
    y, u, v = (rng.integers(0, 256, ((height + n) // (n + 1), (width + n) // (n + 1)), np.uint8) for n in (0, 1, 1))
    return Frame(0, 0, (y, u, v), BT709)


def test_a_tint_is_an_alpha_blend_and_measures_each_label(rng):
    frame = noise(rng, rng.integers(1, 500), rng.integers(18, 22))
    mask = cv2.resize(rng.integers(0, 5, (9, rng.integers(1, 30)), np.uint8), frame.size, interpolation=0)
    colours, opacities = rng.integers(0, 256, (5, 3)), np.array([0, 256, *rng.integers(0, 257, 3)]) / 256
    canvas = Canvas(frame, mask, list(zip(map(tuple, colours), opacities, strict=True)))
    levels = (rgb_to_yuv(BT709) @ np.c_[colours, np.ones(5)].T).round()
    for found, plane, level, step in zip(canvas.finish().planes, frame.planes, levels, (1, 2, 2), strict=True):
        labels = mask[::step, ::step]
        assert np.abs(found - (plane + (level[labels] - plane) * opacities[labels])).max() <= 0.5
    tops = np.r_[mask[0], mask[1:][mask[1:] != mask[:-1]]]
    assert np.array_equal(canvas.widths, np.bincount(tops, minlength=5))


def test_an_outline_counts_the_body_s_pixels_nearby(rng):
    mask, reach = (hills(rng) > 0).view(np.uint8) * np.uint8(7), int(rng.integers(0, 5))
    (top, left), side = rng.integers(0, 4, 2), 2 * reach + 1
    expected = cv2.boxFilter(mask // 7, -1, (side, side), normalize=False, borderType=cv2.BORDER_REPLICATE)
    expected = expected[top : len(mask) - top % 2, left : mask.shape[1] - left % 2]
    found = np.zeros_like(expected)
    _trace(found, mask, left, top, 7, reach, np.arange(side**2 + 1, dtype=np.uint8))
    assert np.array_equal(found, expected)


def test_the_ball_s_trail_fades_away_from_its_ring_and_leaves_the_ball_bare(rng):
    (x, y), angle = rng.uniform(70, 90, 2), rng.uniform(0, 2 * np.pi)
    places = {away: (x + away * np.cos(angle), y + away * np.sin(angle)) for away in (60, 50, 40, 30, 20, 10, 0)}
    canvas = Canvas(Frame.from_rgb(np.zeros((160, 160, 3), np.uint8)), None, [])
    ball = TrackedObject(1, Label.BALL, x - 4, y - 4, 8, 8, 1, "seen")
    draw_ball(canvas, ball, [places[60], places[40], places[20]], (255, 255, 255), 1.0)
    luma = canvas.finish().planes[0]
    far, near, ring, middle = (luma[int(places[away][1]), int(places[away][0])] for away in (50, 30, 10, 0))
    assert 16 == middle < far < near < ring == 235
    assert (luma > 16).sum() < 700


def test_the_blocks_at_an_edge_are_nudged_towards_the_shifted_past(rng):
    logits, shift = hills(rng).clip(-8, 8), rng.uniform(-3, 3, 2).astype(np.float32)
    past, centres = rng.uniform(-8, 8, logits.shape).astype(np.float32), edge_blocks(logits)
    y, x = np.indices(logits.shape, np.float32) + shift[::-1, None, None]
    step = (0.5 * (cv2.remap(past, x, y, cv2.INTER_LINEAR) - logits)).clip(-MAX_NUDGE, MAX_NUDGE)
    step *= (x >= 0) & (y >= 0) & (x < past.shape[1] - 1) & (y < len(past) - 1)
    expected = logits.copy()
    for row, column in np.ndindex(len(logits) // BLOCK, logits.shape[1] // BLOCK):
        block = np.s_[row * BLOCK : (row + 1) * BLOCK, column * BLOCK : (column + 1) * BLOCK]
        expected[block] += step[block] * (logits[block].min() < MAX_NUDGE and logits[block].max() > -MAX_NUDGE)
    nudge(logits, past, centres, centres + shift, 0.5)
    assert np.allclose(logits, expected, atol=0.01)


def test_a_peak_is_placed_between_cells(rng):
    x, y = rng.uniform(3, 17, 2)
    rows, columns = np.mgrid[:20, :20]
    centres, outline = (2 - ((columns - x) ** 2 + (rows - y) ** 2) / 2).astype(np.float32), np.full((40, 40), -5, "f4")
    outline[int(2 * y) : int(2 * y) + 3, int(2 * x) - 1 : int(2 * x) + 4] = 5
    (found,) = find_candidates({"ball_centres": centres, "ball": outline})
    assert found["position"] == pytest.approx(np.array([x + 0.5, y + 0.5]) * 4, abs=0.3)
    assert found["size"].tolist() == [10, 6]


def test_suppression_leaves_one_box_for_each_person(rng):
    people = np.array([[x, 10, x + 20, 70] for x in range(0, 200, 14)], np.float32)
    echoes = np.repeat(people, 5, 0) + rng.normal(0, 0.5, (5 * len(people), 4))
    kept = boxes.suppress(np.c_[echoes, rng.uniform(0.5, 1, (len(echoes), 4))].astype(np.float32))
    assert len(kept) == len(people)
    assert box_iou(people, kept).max(1).min() > 0.85


def test_a_stamp_is_an_alpha_blend_wherever_it_lands(rng):
    frame = Frame.from_rgb(rng.integers(0, 256, (21, 31, 3), np.uint8))
    coverage, (left, top) = rng.integers(0, 256, (13, 18), np.uint8), rng.integers(-15, 25, 2)
    canvas = Canvas(frame, np.zeros((21, 31), np.uint8), [((0, 0, 0), 0)])
    canvas.stamp(coverage, left, top, (200, 30, 90))
    alpha = np.roll(np.pad(coverage / 255, (0, 80)), (top, left), (0, 1))[:22, :32]
    half = alpha.reshape(11, 2, 16, 2).mean((1, 3))
    levels = rgb_to_yuv(BT709) @ (200, 30, 90, 1)
    for found, plane, share, level in zip(
        canvas.finish().planes, frame.planes, (alpha[:21, :31], half, half), levels, strict=True
    ):
        assert found == pytest.approx(plane + share * (level - plane), abs=2)


def test_a_lead_is_over_the_best_other_class_and_weak_patches_never_reach_it(rng):
    logits = hills(rng, 4)
    (lead,) = leads(logits, np.array([2]))
    assert lead == pytest.approx(logits[..., 2] - np.delete(logits, 2, 2).max(2), abs=1e-5)
    weak = weak_patches(lead, 2.0)
    assert ((lead[weak] > 0) & (lead[weak] < 2)).all()
    count, patches = cv2.connectedComponents(((lead > 0) & ~weak).view(np.uint8))
    assert all(lead[patches == number].max() >= 2 for number in range(1, count))


def test_the_quick_rgb_equals_the_matrix(rng):
    width, height = rng.integers(5, 70, 2)
    y, u, v = (frame := noise(rng, width, height)).planes
    yuv = np.dstack([y, *(plane.repeat(2, 0).repeat(2, 1)[:height, :width] for plane in (u, v)), np.ones_like(y)])
    assert np.allclose(frame.rgb(), (yuv @ yuv_to_rgb(BT709).T).clip(0, 255), atol=0.6)


@pytest.mark.parametrize("scale", [0.5, 1, 1.33, 2, 4])
def test_resized_rgb_is_the_matrix_on_interpolated_planes(rng, scale):
    size = tuple(rng.integers(8, 70, 2).tolist())
    frame = noise(rng, round(size[0] * scale), round(size[1] * scale) + rng.integers(-2, 3))
    expected = cv2.transform(cv2.merge([resize(plane, size) for plane in frame.planes]), yuv_to_rgb(BT709))
    errors = cv2.absdiff(frame.rgb(size), expected)
    assert errors.max() <= 7
    assert errors.mean() < 0.6
