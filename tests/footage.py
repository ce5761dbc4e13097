"""Small clips whose every frame shows its own number, so that a test can tell which frame it was given."""

import subprocess
from pathlib import Path

import numpy as np

BITS, WIDTH, HEIGHT = 10, 160, 96
H264 = "-c:v libx264 -preset veryfast -g 12 -sc_threshold 0"


def numbered_clip(name, options=H264, numbers=range(150)):
    """At 25 FPS: the number as black and white bars, over noise that gives each frame some weight."""
    pictures = np.random.default_rng(0).integers(60, 200, (len(numbers), HEIGHT, WIDTH), np.uint8)
    bars = (np.array(numbers)[:, None] >> np.arange(BITS) & 1) * 255
    pictures[:, : HEIGHT // 2] = bars.repeat(WIDTH // BITS, 1)[:, None]
    reading = f"ffmpeg -v error -y -f rawvideo -pix_fmt gray -s {WIDTH}x{HEIGHT} -r 25 -i -"
    command = [*reading.split(), *options.split(), "-pix_fmt", "yuv420p", str(name)]
    subprocess.run(command, input=pictures.tobytes(), check=True)
    return Path(name)


def shown_number(frame):
    luma = frame.planes[0]
    step = luma.shape[1] // BITS
    return int((luma[len(luma) // 4, step // 2 :: step] > 128) @ (1 << np.arange(BITS)))


def make_certificate(name):
    """A self-signed certificate for localhost, and its key."""
    making = f"openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name} -addext subjectAltName=DNS:localhost"
    subprocess.run([*making.split(), "-out", f"{name}.pem", "-keyout", f"{name}.key"], check=True, capture_output=True)
    return f"{name}.pem", f"{name}.key"
