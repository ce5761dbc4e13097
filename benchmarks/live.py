"""Measures the time from a frame's arrival to its result, on a 720p feed over loopback. Needs ffmpeg.

python benchmarks/live.py CLIP
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from speed import COMMAND, OUTPUTS

URL = "udp://127.0.0.1:23456"


def main(clip):
    print("| feed | output | frames | dropped | p50, p95, p99 in ms |\n|---|---|---|---|---|")
    for rate in (25, 50):
        with tempfile.TemporaryDirectory() as folder:
            ffmpeg = ["ffmpeg", "-nostdin", "-v", "error"]
            encoding = f"-t 10 -an -vf scale=1280:720,fps={rate} -preset veryfast -tune zerolatency -g {rate} feed.mkv"
            subprocess.run([*ffmpeg, "-i", clip, *encoding.split()], cwd=folder, check=True)
            sending = f"-re -stream_loop -1 -i feed.mkv -c copy -f mpegts {URL}?pkt_size=1316"
            with subprocess.Popen([*ffmpeg, *sending.split()], cwd=folder) as sender:
                for name in ("tracks", "overlay and tracks"):
                    options = [*OUTPUTS[name], "--duration", "15", "--report", "r.json", "--overwrite"]
                    subprocess.run([*COMMAND, "run", URL, *options], cwd=folder, stdout=subprocess.DEVNULL)
                    report = json.loads(Path(folder, "r.json").read_text())
                    waits = ", ".join(map(str, report["latency_ms"].values()))
                    print(
                        f"| {rate} FPS | {name} | {report['frames']} | {report['dropped_frames']} | {waits} |",
                        flush=True,
                    )
                sender.kill()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
