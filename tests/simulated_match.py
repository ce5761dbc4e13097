"""Tracks of a match whose truth is known, as a broadcast would give them. The benchmark uses them too."""

import numpy as np
import pandas as pd

# Attacking to the right: the keeper, four backs, four in midfield and two forwards.
FORMATION = np.array([(-46, 0), *((x, y) for x in (-22, -4) for y in (-21, -7, 7, 21)), (12, -7), (12, 7)], float)
SHOT_S, TURN_S = 20, 4  # a shot's length, and how long each player has the ball, with his pass


def track_rows(track_id, times, places, kind="team_a", number=None, view="main", shot=0, rate=25):
    times, places = np.asarray(times), np.broadcast_to(places, (len(times), 2))
    columns = {"frame": np.round(times * rate).astype(int), "time_s": times.round(4), "shot": shot}
    columns |= {"track_id": track_id, "class": kind}
    columns |= {"x": (960 + 17 * places[:, 0]).round(1), "y": (500 + 9 * places[:, 1]).round(1), "w": 28.5, "h": 71.2}
    columns |= {
        "confidence": 0.912,
        "state": "seen",
        "pitch_x": places[:, 0].round(2),
        "pitch_y": places[:, 1].round(2),
    }
    return pd.DataFrame(columns | {"speed_m_s": 1.25, "number": pd.array([number] * len(times), "Int64"), "view": view})


def joined(*tracks):
    return pd.concat(tracks).sort_values(["frame", "track_id"]).reset_index(drop=True)


def jitter(rng, count, metres=0.12):
    """A box's flutter from frame to frame, and a slower sway. Both are worse along the camera's line of sight."""
    sway = np.stack([np.convolve(rng.normal(size=count + 8), np.ones(9) / 3, "valid") for _ in range(2)], 1)
    return metres * (rng.normal(size=(count, 2)) + 0.4 * sway) * (0.5, 1)


def true_places(times, half_time_s):
    """(times, 22, 2). Team A is the first eleven, and attacks to the right in the first half."""
    rng = np.random.default_rng(0)
    phases, paces = rng.uniform(0, 2 * np.pi, (2, 22, 2)), rng.uniform(0.7, 1.3, (2, 22, 2))
    t = times[:, None, None]
    places = 5 * np.sin(0.25 * paces[0] * t + phases[0]) + 2 * np.sin(0.8 * paces[1] * t + phases[1])
    places[:, [0, 11]] *= 0.3
    places[:, np.arange(22) % 11 > 0, 0] += 14 * np.sin(0.05 * t[:, 0])
    return (places + np.vstack([FORMATION, -FORMATION])) * np.where(t < half_time_s, 1, -1)


def holder_at(times):
    """Team A has three turns of every five."""
    turns = (times // TURN_S).astype(int)
    return 1 + turns * 7 % 10 + 11 * (turns % 5 >= 3)


def simulate(duration_s, rate=25, seed=0):
    """The tracks, and each person's true metres while the main camera had him placed.

    Every fifth shot is a replay from another angle. In each of the others the camera is lost for a second, one id jumps
    to another place, and the numbers of about a third of the people are not read.
    """
    rng, shots, true_metres = np.random.default_rng(seed), [], np.zeros(22)
    for shot in range(round(duration_s / SHOT_S)):
        times = (shot * SHOT_S * rate + np.arange(SHOT_S * rate)) / rate
        places, view = true_places(times, duration_s / 2), "other" if shot % 5 == 4 else "main"
        at, passed = np.arange(len(times)), ((times % TURN_S - TURN_S + 1.5) / 1.5).clip(0, 1)[:, None]
        ball = (1 - passed) * places[at, holder_at(times)] + passed * places[at, holder_at(times + TURN_S)] + 0.4
        is_placed = abs(times % SHOT_S - 9.5) >= 0.5
        in_view = abs(places[..., 0] - ball[:, :1]) < 45
        steps = np.linalg.norm(np.gradient(places, axis=0), axis=2)
        true_metres += (steps * in_view * is_placed[:, None]).sum(0) * (view == "main")
        places[times % SHOT_S > 14.3, rng.integers(22)] += (4, -6)
        tracks = []
        for person, path in enumerate([*places.swapaxes(0, 1), ball]):
            kind = "ball" if person == 22 else f"{'team' if person % 11 else 'goalkeeper'}_{'ab'[person // 11]}"
            number = person % 11 + 1 if person < 22 and rng.random() < 0.67 else None
            rows = track_rows(
                23 * shot + person + 1, times, path + jitter(rng, len(at)), kind, number, view, shot, rate
            )
            rows.loc[~is_placed, ["pitch_x", "pitch_y"]] = np.nan
            rows.loc[: 2 * rate, "number"] = None
            tracks.append(rows if person == 22 else rows[in_view[:, person]])
        shots.append(joined(*tracks))
    return pd.concat(shots, ignore_index=True), true_metres
