import cv2
import numpy as np
import pytest
import sklearn.metrics

from rtseg.evaluation.metrics import masks
from rtseg.evaluation.metrics.masks import confusion, dice, iou
from rtseg.evaluation.metrics.objects import Tally, tally_ball, tally_boxes, tally_teams
from rtseg.evaluation.metrics.reference import coco_scores, hota
from rtseg.evaluation.metrics.stability import Steadiness, dense_flow


def strip(*lefts):
    return np.array([[x, 0, x + 10, 10] for x in lefts], float).reshape(-1, 4)


@pytest.mark.parametrize("seed", range(5))
def test_iou_and_dice_follow_their_definitions(seed):
    truth, found = np.random.default_rng(seed).integers(0, 4, (2, 30, 40), np.uint8)
    truth[:3] = 255
    counts, judged = confusion(truth, found, 5), truth != 255
    for label in range(4):
        ours, theirs = (found == label) & judged, truth == label
        assert iou(counts)[label] == pytest.approx((ours & theirs).sum() / (ours | theirs).sum())
        assert dice(counts)[label] == pytest.approx(2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()))
    assert np.isnan(iou(counts)[4])


def test_boxes_match_one_to_one_and_as_many_as_can():
    assert tally_boxes(strip(0), strip(0, 1)) == Tally(1, 2, 1)
    assert tally_boxes(strip(0, 3), strip(0, -3)) == Tally(2, 2, 2)
    assert tally_boxes(strip(0), strip(4)) == Tally(0, 1, 1)
    assert tally_boxes(strip(0), strip(0, 50, 90), excused=np.array([True, True, False])) == Tally(1, 2, 1)
    assert (Tally(1, 2, 1) + tally_boxes(strip(0), strip())).f1 == 0.5


def test_the_ball_s_radius_scales_with_the_frame():
    assert [tally_ball(strip(0), strip(x), height).hits for x, height in ((20, 1080), (21, 1080), (11, 540))] == [
        1,
        0,
        0,
    ]


def test_team_accuracy_takes_the_better_naming_and_unsure_is_wrong():
    assert tally_teams(np.array([0, 0, 1, 1]), np.array([1, 1, 0, 4])).f1 == 0.75


def test_hota_of_a_perfect_track_and_of_one_switch():
    pytest.importorskip("trackeval")
    truth = [(np.array([5]), strip(0))] * 10
    assert hota(truth, truth)["HOTA"] == pytest.approx(100)
    switched = hota(truth, [(np.array([n // 5]), strip(0)) for n in range(10)])
    assert (switched["HOTA"], switched["IDF1"]) == pytest.approx((100 * 0.5**0.5, 50))


def test_average_precision_when_the_surest_box_is_wrong():
    assert coco_scores([(np.ones(1), strip(0))], [(np.array([0.9, 0.8]), strip(50, 0))]).ap50 == pytest.approx(0.5)


def steadiness(mask_at, cut_at=None):
    """Over a pan of 6 pixels a frame."""
    texture = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (120, 400), np.uint8), (0, 0), 1.5)
    views = [np.ascontiguousarray(texture[:, 6 * n :][:, :240]) for n in range(12)]
    scores = Steadiness(3)
    for n, view in enumerate(views):
        scores.add(mask_at(n), None if n in (0, cut_at) else dense_flow(views[n - 1], view))
    return scores


def band(step):
    mask = np.zeros((120, 240), np.uint8)
    mask[:, 150 - 6 * step :][:, :30] = 1
    return mask


def test_a_pure_pan_is_perfectly_steady():
    scores = steadiness(band)
    assert (scores.stability, scores.flicker) == pytest.approx((1, 0), abs=0.002)


def test_injected_flicker_is_counted():
    scores = steadiness(lambda n: band(n) * np.uint8(1 + (n == 5)))
    assert scores.flicker == pytest.approx(30 / 228 / 10, rel=0.03)
    assert scores.flicker_by_class[:2] == pytest.approx([0, 1 / 9], abs=0.003)
    assert scores.stability_by_class == pytest.approx([1, 9 / 11, 0], abs=0.003)


def test_a_frozen_mask_never_flickers_and_slips_by_the_pan():
    scores = steadiness(lambda n: band(0))
    assert scores.flicker == 0
    assert scores.stability_by_class[1] == pytest.approx(24 / 36, abs=0.01)


def test_a_cut_is_left_out():
    assert steadiness(lambda n: band(n) * np.uint8(1 + (n >= 6)), cut_at=6).stability == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize("seed", range(4))
def test_boundary_iou_follows_its_authors_definition(seed):
    rng = np.random.default_rng(seed)
    truth, found = (
        cv2.resize(rng.integers(0, 3, size, np.uint8), (120, 90), interpolation=0) for size in ((3, 4), (4, 5))
    )

    def inner(mask):
        return mask & ~cv2.erode(np.pad(mask, 1).view(np.uint8), np.ones((3, 3)), iterations=3)[1:-1, 1:-1].view(bool)

    bands = [(inner(truth == label), inner(found == label)) for label in range(3)]
    expected = [(ours & theirs).sum() / (ours | theirs).sum() for ours, theirs in bands]
    assert iou(masks.boundary_counts(truth, found, 3, 0.02))[:3] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_ranking_scores_equal_scikit_learn_s(seed):
    rng = np.random.default_rng(seed)
    members = rng.random((40, 50)) < 0.1
    scores = (rng.integers(0, 30, members.shape) + 12 * members).astype(np.uint8)
    flat = members.ravel(), scores.ravel()
    false, true, _ = sklearn.metrics.roc_curve(*flat, drop_intermediate=False)
    precision = sklearn.metrics.average_precision_score(*flat)
    expected = {"auroc": sklearn.metrics.roc_auc_score(*flat), "ap": precision, "fpr95": false[true >= 0.95][0]}
    assert masks.ranking_scores(*flat) == pytest.approx(expected)
    assert masks.average_precision(masks.score_counts(members.view(np.uint8), scores)) == pytest.approx(precision)
