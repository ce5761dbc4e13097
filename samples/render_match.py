"""Renders the sample clip and its exact labels. Nothing in it is filmed.

    python samples/render_match.py [FOLDER]

writes the files that README.md lists. The world is in metres: x runs along the pitch from its centre, y away from
the camera, z up. The files use rtseg's axes, on which y runs towards the camera.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from rtseg import Label

WIDTH, HEIGHT, RATE, FRAMES, CUT = 1280, 720, 25, 150, 90
OVERSAMPLING = 2
PITCH_M, TO_PITCH_AXES = (105, 68), np.array([1, -1, 1])
GRASS_X, GRASS_Y, BOARD_HEIGHT = 57.0, 37.0, 1.0
SKIN, HAIR = ((224, 172, 138), (150, 102, 72), (96, 64, 46)), (44, 32, 26)
KITS = {  # shirt, shorts, socks
    Label.TEAM_A: ((196, 30, 40), (170, 26, 36), (196, 30, 40)),
    Label.TEAM_B: ((236, 238, 244), (34, 52, 120), (236, 238, 244)),
    Label.REFEREE: ((232, 220, 50), (24, 24, 28), (24, 24, 28)),
    Label.GOALKEEPER_B: ((40, 190, 220),) * 3,
}
STARTS = {
    Label.TEAM_A: [(17, -9), (23, 6), (30, -13), (35, 1), (29, 17), (14, 10), (39, 13)],
    Label.TEAM_B: [(22, -3), (28, 10), (34, -7), (39, 5), (40, -12), (35, 19), (20, 16)],
    Label.REFEREE: [(26, -7)],
    Label.GOALKEEPER_B: [(49.5, 0)],
}
PASSES = [(0.0, 0), (0.6, 0), (1.9, 1), (2.5, 1), (3.9, 3), (4.6, 3), (6.0, 6)]  # time, and who has the ball


@dataclass(frozen=True)
class Camera:
    matrix: np.ndarray  # (3, 4): world to oversampled pixels

    @classmethod
    def at(cls, frame):
        time = frame / RATE
        if frame < CUT:
            eye, target, focal = (8, -62, 19), (26 + 2.2 * time, 7, 0), 2050 + 25 * time
        else:
            eye, target, focal = (20, -44, 11), (36 + 1.2 * time, 6, 0.5), 2100
        forward = np.subtract(target, eye) / np.linalg.norm(np.subtract(target, eye))
        right = np.cross(forward, (0, 0, 1)) / np.hypot(*forward[:2])
        turn = np.array([right, np.cross(forward, right), forward])
        lens = np.array([[focal, 0, WIDTH / 2], [0, focal, HEIGHT / 2], [0, 0, 1 / OVERSAMPLING]]) * OVERSAMPLING
        return cls(lens @ np.c_[turn, -turn @ eye])

    def project(self, points):
        seen = np.asarray(points, float) @ self.matrix[:, :3].T + self.matrix[:, 3]
        return seen[..., :2] / seen[..., 2:]

    @property
    def homography(self):
        """From pitch metres to the clip's pixels. The first pixel's centre is at 0 while drawing, and at 0.5 there."""
        to_clip = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, OVERSAMPLING]])
        homography = to_clip @ self.matrix[:, [0, 1, 3]] * TO_PITCH_AXES
        return homography / homography[2, 2]

    def pixels_per_metre(self, point):
        return float(np.linalg.norm(self.project(np.add(point, (0, 0, 1))) - self.project(point)))


def grass_texture(rng, scale=16):
    height, width = int(2 * GRASS_Y * scale), int(2 * GRASS_X * scale)
    mown = np.where((np.arange(width) / scale - GRASS_X) // 5.25 % 2, 1.05, 0.95)
    wear = sum(cv2.resize(rng.normal(0, 0.018, (height // n, width // n)), (width, height)) for n in (2, 12, 90))
    grass = ((mown + wear)[..., None] * (84, 128, 52)).astype(np.uint8)
    turn = np.linspace(0, 2 * np.pi, 200)
    circle = 9.15 * np.c_[np.cos(turn), np.sin(turn)]
    lines = [[(-52.5, -34), (52.5, -34), (52.5, 34), (-52.5, 34), (-52.5, -34)], [(0, -34), (0, 34)], circle]
    lines += [[(52.5, -y), (52.5 - x, -y), (52.5 - x, y), (52.5, y)] for x, y in ((16.5, 20.16), (5.5, 9.16))]
    lines += [circle[circle[:, 0] < -5.5] + (41.5, 0), circle / 150 + (41.5, 0)]
    drawn = [((np.array(line) * (1, -1) + (GRASS_X, GRASS_Y)) * scale * 16).astype(np.int32) for line in lines]
    return cv2.polylines(grass, drawn, False, (222, 230, 216), 2, cv2.LINE_AA, 4)


def crowd_texture(rng):
    crowd = np.full((520, 2400, 3), (38, 36, 44), np.uint8)
    coats = np.array([(170, 36, 44), (200, 200, 205), (30, 32, 44), (46, 60, 104), (70, 66, 66), (24, 24, 26)])
    for y in range(8, 520, 13):
        for x in range(0, 2400, 11):
            if x % 330 > 20 and rng.random() < 0.92:
                at, light = np.array([x, y]) + rng.integers(-3, 4, 2), rng.uniform(0.5, 1)
                cv2.ellipse(crowd, at.tolist(), (5, 8), 0, 0, 360, (light * rng.choice(coats)).tolist(), -1)
                cv2.circle(crowd, (at - (0, 8)).tolist(), 3, (light * rng.choice(SKIN)).tolist(), -1)
    return crowd


def board_texture():
    boards = np.zeros((32, 3600, 3), np.uint8)
    for index, left in enumerate(range(0, 3600, 300)):
        boards[:, left:] = ((24, 60, 170), (20, 24, 40), (190, 40, 60))[index % 3]
        words = ("RTSEG", "RENDERED", "SAMPLE CLIP")[index % 3]
        cv2.putText(boards, words, (left + 60, 26), (240, 240, 240), cv2.FontFace("sans"), 27, 800)
    return boards


def backdrop(rng):
    """Flat panels, far to near: a texture, its top-left, top-right and bottom-left corners, and its class."""
    crowd, boards, x, y = crowd_texture(rng), board_texture(), GRASS_X, GRASS_Y
    return [
        (crowd, (-x, y + 22, 16), (x + 22, y + 22, 16), (-x, y, 0), Label.AUDIENCE),
        (crowd[:, :1700], (x + 22, y + 22, 16), (x + 22, -22, 16), (x, y, 0), Label.AUDIENCE),
        (grass_texture(rng), (-x, y, 0), (x, y, 0), (-x, -y, 0), Label.GROUND),
        (boards, (-x, y, BOARD_HEIGHT), (x, y, BOARD_HEIGHT), (-x, y, 0), Label.ADVERTISEMENT),
        (boards[:, :2400], (x, y, BOARD_HEIGHT), (x, -y, BOARD_HEIGHT), (x, y, 0), Label.ADVERTISEMENT),
    ]


class Scene:
    """A picture, and the class and the owner of each of its pixels."""

    def __init__(self, camera):
        self.camera, self.size = camera, (WIDTH * OVERSAMPLING, HEIGHT * OVERSAMPLING)
        self.image = np.full((*self.size[::-1], 3), 38, np.uint8)
        self.labels = np.full(self.size[::-1], Label.AUDIENCE, np.uint8)

    def panel(self, texture, corner, right, bottom, label):
        height, width = texture.shape[:2]
        edges = np.array([np.subtract(right, corner) / width, np.subtract(bottom, corner) / height, corner]).T
        to_picture = self.camera.matrix @ np.vstack([edges, (0, 0, 1)])
        for source, target in ((texture, self.image), (np.full((height, width), label, np.uint8), self.labels)):
            cv2.warpPerspective(source, to_picture, self.size, target, borderMode=cv2.BORDER_TRANSPARENT)

    def stroke(self, points, metres, colour, label=None):
        """Draw a round-ended line, and return the corners of the box around it."""
        width = max(1, round(metres * self.camera.pixels_per_metre(points[0])))
        seen = self.camera.project(points)
        fixed = [np.round(seen * 16).astype(np.int32)]
        cv2.polylines(self.image, fixed, False, tuple(map(float, colour)), width, cv2.LINE_8, 4)
        if label is not None:
            cv2.polylines(self.labels, fixed, False, int(label), width, cv2.LINE_8, 4)
        return [seen.min(0) - width / 2, seen.max(0) + width / 2]


def draw_goal(scene):
    for y in np.linspace(-3.66, 3.66, 30):
        scene.stroke([(52.5, y, 2.44), (54.3, y, 2.3), (54.3, y, 0)], 0.01, (170, 178, 172))
    for z in np.linspace(0, 2.3, 10):
        scene.stroke([(52.5, 3.66, z), (54.3, 3.66, z), (54.3, -3.66, z), (52.5, -3.66, z)], 0.01, (170, 178, 172))
    frame = [(52.5, 3.66, 0), (52.5, 3.66, 2.44), (52.5, -3.66, 2.44), (52.5, -3.66, 0)]
    scene.stroke(frame, 0.13, (244, 244, 244), Label.GOAL_BAR)


def place(index, time):
    label, start = PEOPLE[index]
    pace = 0.15 if label == Label.GOALKEEPER_B else 1
    return np.r_[start + pace * np.array([1.3 * time + np.sin(time + index), 1.6 * np.sin(0.7 * time + 2 * index)]), 0]


def draw_person(scene, index, time):
    label, feet = PEOPLE[index][0], place(index, time)
    ahead = place(index, time + 0.1) - feet
    effort = min(1, 4 * np.linalg.norm(ahead))
    ahead /= np.linalg.norm(ahead)
    axes = np.array([ahead, np.cross((0, 0, 1), ahead), (0, 0, 1)])
    (shirt, shorts, socks), skin = KITS[label], SKIN[index % 3]
    scene.stroke([feet - (0.2, 0, 0), feet + (0.5, 0.1, 0)], 0.13, (58, 92, 40))
    parts = [
        ([(0, 0, 1.08), (0.06, 0, 1.36)], 0.36, shirt),
        ([(0.06, -0.15, 1.43), (0.06, 0.15, 1.43)], 0.17, shirt),
        ([(0.08, 0, 1.52), (0.11, 0, 1.68)], 0.15, skin),
        ([(0.07, 0, 1.74), (0.1, 0, 1.75)], 0.17, HAIR),
    ]
    for side in (-1, 1):
        swing = side * effort * np.sin(9 * time + index)
        hip, knee = np.array([0, 0.09 * side, 0.92]), np.array([0.06 + 0.26 * swing, 0.12 * side, 0.52])
        ankle = np.array([0.42 * swing - 0.1, 0.13 * side, 0.09 + 0.2 * max(0, -swing)])
        shoulder, elbow = np.array([0.06, 0.2 * side, 1.42]), np.array([-0.2 * swing, 0.29 * side, 1.17])
        parts += [
            ([(hip + knee) / 2, knee], 0.14, skin),
            ([hip, (hip + knee) / 2], 0.21, shorts),
            ([0.8 * knee + 0.2 * ankle, ankle], 0.11, socks),
            ([ankle - (0, 0, 0.04), ankle + (0.15, 0, -0.05)], 0.08, (30, 30, 30)),
            ([(shoulder + elbow) / 2, elbow, elbow + (0.22, 0, -0.1)], 0.08, skin),
            ([shoulder, (shoulder + elbow) / 2], 0.12, shirt),
        ]
    corners = []
    for points, width, colour in sorted(parts, key=lambda part: -(np.mean(part[0], 0) @ axes)[1]):
        points = feet + np.array(points) @ axes
        corners += scene.stroke(points, width, np.multiply(colour, 0.72), label)
        scene.stroke(points + (-0.12 * width, 0, 0.1 * width), 0.6 * width, colour)
    return label, corners


def ball_place(time):
    stops = np.array([place(holder, moment) + (0.7, -0.5, 0.13) for moment, holder in PASSES])
    return np.array([np.interp(time, [moment for moment, _ in PASSES], axis) for axis in stops.T])


def draw_ball(scene, time):
    centre = ball_place(time)
    scene.stroke([centre - (0.03, 0, 0.12), centre + (0.14, 0, -0.12)], 0.1, (52, 84, 36))
    corners = scene.stroke([centre, centre], 0.26, (196, 200, 196), Label.BALL)
    scene.stroke([centre + (-0.02, 0, 0.03)] * 2, 0.18, (252, 252, 252))
    return Label.BALL, corners


PEOPLE = [(label, np.array(start)) for label, starts in STARTS.items() for start in starts]


def render(frame, panels):
    """The picture, its mask, and its entry in match.json."""
    scene, time = Scene(Camera.at(frame)), frame / RATE
    for panel in panels:
        scene.panel(*panel)
    centres = slice(OVERSAMPLING // 2, None, OVERSAMPLING)
    grass = (scene.labels[centres, centres] == Label.GROUND).astype(np.uint8)
    outline = max(cv2.findContours(grass, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)
    draw_goal(scene)
    far_to_near = sorted(range(len(PEOPLE)), key=lambda index: -place(index, time)[1])
    objects = []
    for label, corners in [*(draw_person(scene, index, time) for index in far_to_near), draw_ball(scene, time)]:
        low, high = (np.clip(end(corners, 0) / OVERSAMPLING, 0, (WIDTH, HEIGHT)) for end in (np.min, np.max))
        if (high - low).min() >= 3:
            objects.append({"class": str(label), "box": np.r_[low, high - low].round().astype(int).tolist()})
    image = cv2.resize(cv2.GaussianBlur(scene.image, (0, 0), 0.8), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    entry = {"frame": frame, "pitch": cv2.approxPolyDP(outline, 1, True)[:, 0].tolist(), "people": objects}
    return image, np.ascontiguousarray(scene.labels[centres, centres]), entry


def write_truth(folder):
    """What the clip was drawn from: the camera, and everybody's place, in view or not."""

    def path(places):
        return (np.array(places) * TO_PITCH_AXES)[:, :2].round(3).tolist()

    times = np.arange(FRAMES) / RATE
    homographies = [Camera.at(frame).homography.round(8).tolist() for frame in range(FRAMES)]
    people = [
        {"class": str(label), "path_m": path([place(index, time) for time in times])}
        for index, (label, _) in enumerate(PEOPLE)
    ]
    script = {
        "people": people,
        "ball_m": path([ball_place(time) for time in times]),
        "touches": [{"time_s": time, "person": index} for time, index in PASSES],
    }
    for name, content in (("cameras", {"pitch_m": PITCH_M, "homographies": homographies}), ("script", script)):
        (folder / f"match.{name}.json").write_text(json.dumps(content, separators=(",", ":")) + "\n")


def main(folder):
    write_truth(folder)
    panels, entries = backdrop(np.random.default_rng(0)), []
    with av.open(folder / "match.mp4", "w") as video, av.open(folder / "match.labels.mkv", "w") as masks:
        size = {"width": WIDTH, "height": HEIGHT}
        pictures = video.add_stream("libx264", RATE, {"crf": "23"}, colorspace=1, color_range=1, **size)
        labels = masks.add_stream("libx264", RATE, {"qp": "0"}, pix_fmt="gray", color_range=2, **size)
        for frame in range(FRAMES):
            image, mask, entry = render(frame, panels)
            picture = av.VideoFrame.from_ndarray(image, "rgb24")
            video.mux(pictures.encode(picture.reformat(format="yuv420p", dst_colorspace="ITU709")))
            masks.mux(labels.encode(av.VideoFrame.from_ndarray(mask, "gray")))
            entries.append(json.dumps(entry, separators=(",", ":")))
        video.mux(pictures.encode())
        masks.mux(labels.encode())
    (folder / "match.json").write_text("[\n" + ",\n".join(entries) + "\n]\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
