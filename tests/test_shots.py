"""Shots, on transitions made from the sample's two."""

from fractions import Fraction
from functools import cache

import cv2
import numpy as np
import pytest
from helpers import SAMPLE, SAMPLE_CUT, ffmpeg, needs

import rtseg
from rtseg.camera.motion import Camera
from rtseg.network.model import fit_input
from rtseg.video.file import FileSource
from rtseg.video.frame import Frame

WIDTH, HEIGHT = 480, 272
START = 30  # of each transition
YS, XS = np.mgrid[:HEIGHT, :WIDTH]


@cache
def shots():
    pictures = [frame.rgb((WIDTH, HEIGHT)) for frame in FileSource(SAMPLE).frames()]
    return pictures[:SAMPLE_CUT], pictures[SAMPLE_CUT:]


def motions(frames, rate=25):
    camera = Camera((2 * WIDTH, 2 * HEIGHT))
    pictures = (np.ascontiguousarray(picture) for picture in frames)
    return [camera.update(Frame.from_rgb(picture, n, Fraction(n, rate))) for n, picture in enumerate(pictures)]


def starts(pictures, rate=25):
    first, *others = (n for n, motion in enumerate(motions(pictures, rate)) if motion.starts_shot)
    assert first == 0
    return others


def dissolve(old, new, done):
    return cv2.addWeighted(old, 1 - done, new, done, 0)


def fade_through(level):
    return lambda old, new, done: dissolve(old if done < 0.5 else new, np.full_like(old, level), 1 - abs(2 * done - 1))


def wipe(order):
    return lambda old, new, done: np.where((order < done * order.max())[..., None], new, old)


def slide(old, new, done):
    return np.hstack([old, new])[:, round(done * WIDTH) :][:, :WIDTH]


TRANSITIONS = {
    "dissolve": dissolve,
    "black": fade_through(0),
    "white": fade_through(255),
    "wipe": wipe(YS),
    "iris": wipe(np.hypot(XS - WIDTH / 2, YS - HEIGHT / 2)),
    "slide": slide,
}


def joined(old, new, mix=dissolve, length=0):
    return [*old[:START], *(mix(old[START + n], new[n], n / length) for n in range(length)), *new[length:][:25]]


def in_advert(pictures):
    advert = np.full((HEIGHT, WIDTH, 3), (32, 48, 128), np.uint8)
    for top in range(30, HEIGHT, 30):
        cv2.putText(advert, "Two for one at every branch", (4, top), (255, 255, 255), cv2.FontFace("sans"), 28)
    for picture in pictures:
        advert[: HEIGHT * 3 // 4, WIDTH // 4 :] = cv2.resize(picture, None, fx=0.75, fy=0.75)
        yield advert.copy()


@pytest.mark.parametrize("length", [12, *(pytest.param(length, marks=pytest.mark.slow) for length in (5, 35))])
@pytest.mark.parametrize("kind", TRANSITIONS)
def test_a_transition_starts_one_shot(kind, length):
    (start,) = starts(joined(*shots(), TRANSITIONS[kind], length))
    assert START < start <= START + length + 2


def test_a_wipe_ends_the_tracks_again_when_it_is_over():
    old, new = shots()
    found = motions(joined(old, [cv2.add(picture, (25,) * 3) for picture in new], TRANSITIONS["wipe"], 25))
    first, *_, last = (n for n, motion in enumerate(found) if n and motion.is_cut)
    assert START < first < START + 14 and START + 24 <= last < START + 30
    assert [n for n, motion in enumerate(found) if motion.starts_shot] == [0, first]


def test_a_slide_with_no_seam_starts_a_shot():
    old = shots()[0]
    assert starts(joined(old, [picture[:, ::-1] for picture in old[START:]], slide, 15)) == [START + 16]


def test_a_fade_to_the_same_view_starts_a_shot_but_fading_in_and_out_does_not():
    old, black = shots()[0], np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    assert len(starts(joined(old, old[START:], fade_through(0), 24))) == 1
    light = np.interp(range(70), (2, 17, 50, 65), (0, 1, 1, 0))
    assert starts(dissolve(black, picture, share) for picture, share in zip(old, light, strict=False)) == []


def test_an_advert_hides_neither_a_cut_nor_the_camera_s_motion():
    pictures = joined(*shots())
    assert starts(in_advert(pictures)) == [START]
    alone, squeezed = (motions(shown)[1:] for shown in (pictures[:START], in_advert(pictures[:START])))
    centre = np.array([WIDTH, HEIGHT])
    pans = [sum(motion.move(centre)[0] - centre[0] for motion in found) for found in (alone, squeezed)]
    assert pans[1] == pytest.approx(0.75 * pans[0], rel=0.15)


@pytest.mark.parametrize("rate", [50, 60])
def test_repeated_frames_make_no_shots(rate):
    """Of a close-up, in which little moves with the camera."""
    rng, pictures = np.random.default_rng(0), joined(*shots())
    crowd = cv2.resize(rng.integers(0, 256, (12, 20, 3), np.uint8), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    speeds = rng.uniform(-24, 24, 8).repeat(HEIGHT // 8)[:, None]
    for n in range(START, len(pictures)):
        pictures[n] = crowd[YS, (XS + n * speeds).astype(int) % WIDTH]
    repeated = [pictures[n * 25 // rate] for n in range(len(pictures) * rate // 25)]
    assert starts(repeated, rate) == [START * rate // 25]


@pytest.mark.parametrize(("levels", "length"), [(70, 1), (130, 3), (255, 1), (255, 5), (-255, 1)])
def test_a_flash_or_a_dropped_picture_is_no_cut(levels, length):
    pictures = shots()[0][:60]
    pictures[START : START + length] = [cv2.add(picture, (levels,) * 3) for picture in pictures[START:][:length]]
    assert not any(motion.is_cut for motion in motions(pictures)[1:])


@pytest.mark.parametrize(("zoom", "length", "shutter"), [(2, 8, 0.5), (3, 10, 1), (1.6, 6, 0)])
def test_a_whip_pan_is_no_cut(zoom, length, shutter):
    lefts = (1 - np.cos(np.interp(range(61), (START, START + length), (0, np.pi)))) / 2 * (zoom - 1) * WIDTH
    pictures = []
    for picture, left, speed in zip(shots()[0], lefts, np.diff(lefts), strict=False):
        wide = cv2.resize(picture, None, fx=zoom, fy=zoom)[100:][:HEIGHT]
        pictures.append(cv2.blur(wide, (1 + round(shutter * speed), 1))[:, int(left) :][:, :WIDTH])
    assert not any(motion.is_cut for motion in motions(pictures)[1:])


def test_a_cut_soon_after_another_counts():
    old, new = shots()
    assert starts([*old[:START], *new[:8], *old[START:40]]) == [START, START + 8]


@pytest.mark.slow
@needs("ffmpeg")
@pytest.mark.parametrize("kind", ["fade", "fadeblack", "wipedown", "slideleft"])
def test_no_id_crosses_a_transition_to_the_mirror_image(kind):
    joining = f"split[a][b];[b]hflip[c];[a][c]xfade={kind}:0.6:1.2"
    results = list(rtseg.segment(ffmpeg(f"-filter_complex {joining} -frames:v 60 -preset ultrafast", "joined.mp4")))
    assert [results[n].shot for n in (START, START + 17, -1)] == [0, 1, 1]
    before, after = ({o.track_id for r in part for o in r.objects} for part in (results[:START], results[START + 17 :]))
    assert len(before) > 10 and len(after) > 10 and not before & after


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "transitions"),
    [
        ("madrid-sevilla_graphics_1280x720", [range(125, 137)]),  # a dissolve
        ("porto-chelsea_replay_398x224", [range(51, 61)]),  # a flying logo between close-ups
        ("futsal_phone_480x640", []),  # hand-held, with quick pans
        ("river-boca_adbanner_1280x720", []),  # a banner squeezes the picture
    ],
)
def test_real_transitions(data, name, transitions):
    source = FileSource(data / "clips" / f"{name}.mp4")
    camera = Camera(fit_input((960, 544), source.size))
    found = [frame.index for frame in source.frames() if camera.update(frame).starts_shot][1:]
    assert len(found) == len(transitions) and all(map(range.__contains__, transitions, found))
