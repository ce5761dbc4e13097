"""The live window. It uses SDL, because OpenCV's own can hang beside PyAV."""

import itertools
import os
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pygame

from rtseg.core.errors import UsageError
from rtseg.outputs.layers import Layer
from rtseg.outputs.overlay import Overlay
from rtseg.outputs.pictures import write_picture
from rtseg.pipeline.result import Result
from rtseg.video.source import Source

SEEK_S = 5.0
MAX_CATCH_UP_S = 0.2
LAYER_KEYS = dict(zip(range(pygame.K_1, pygame.K_9), Layer, strict=False))
KEYS_HELP = "space pause, . step, left/right seek, 1-8 layers, s snapshot, q quit"


@dataclass(frozen=True)
class Seek:
    time_s: float


def _is_quit(event: pygame.Event) -> bool:
    return event.type == pygame.QUIT or (event.type == pygame.KEYDOWN and event.key in (pygame.K_q, pygame.K_ESCAPE))


class Window:
    """While files are being recorded every frame is wanted once, so a seek only hurries forward."""

    def __init__(self, source: Source, overlay: Overlay, stop: threading.Event, is_recording: bool) -> None:
        if sys.platform == "linux":  # left to itself, SDL would quietly draw off screen
            os.environ.setdefault("SDL_VIDEODRIVER", "x11,wayland" if os.environ.get("WAYLAND_DISPLAY") else "x11")
            if not os.environ.get("WAYLAND_DISPLAY"):  # X11 takes pixels directly; through OpenGL they cost 7 ms
                os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
        try:
            pygame.display.init()
        except pygame.error:
            raise UsageError("--show needs a display and there is none; write a video with -o FILE.mp4") from None
        desktop = pygame.Rect((0, 0), pygame.display.get_desktop_sizes()[0]).scale_by(0.85)
        picture = pygame.Rect((0, 0), source.size)
        pygame.display.set_mode(min(picture.size, picture.fit(desktop).size), pygame.RESIZABLE)
        self._source, self.overlay, self._stop, self._is_recording = source, overlay, stop, is_recording
        self._layers = set(overlay.layers)
        self._is_paused = source.is_picture
        self._epoch: float | None = None  # the clock's reading when the source's time was 0
        self._hurry_until_s = 0.0
        self._notice = KEYS_HELP
        self.late_s = 0.0  # how far playback has slipped behind the source's pace

    def show(self, result: Result) -> Seek | None:
        """Show the frame when it is due, and return when the next is wanted. Quitting sets `stop`."""
        self._draw(result)
        if result.time_s >= self._hurry_until_s and not self._source.sets_its_own_pace:
            self._wait_until(result.time_s)
        pygame.display.flip()
        while not self._stop.is_set():
            self._set_title(result)
            event = pygame.event.wait(50) if self._is_paused else pygame.event.poll()
            if event.type == pygame.NOEVENT and not self._is_paused:
                break
            key = event.key if event.type == pygame.KEYDOWN else None
            if _is_quit(event):
                self._stop.set()
            elif key == pygame.K_SPACE:
                self._is_paused, self._epoch = not self._is_paused, None
            elif key == pygame.K_PERIOD:
                self._is_paused, self._epoch = True, None
                break
            elif key in (pygame.K_LEFT, pygame.K_RIGHT):
                if seek := self._seek(result.time_s, SEEK_S if key == pygame.K_RIGHT else -SEEK_S):
                    return seek
            elif key == pygame.K_s:
                self._snapshot(result)
            elif key in LAYER_KEYS or event.type in (pygame.WINDOWEXPOSED, pygame.WINDOWSIZECHANGED):
                self._layers ^= {LAYER_KEYS[key]} if key else set()
                self._draw(result)
                pygame.display.flip()
        return None

    def wait(self) -> None:
        """Stay responsive while a feed is silent."""
        if any(map(_is_quit, pygame.event.get())):
            self._stop.set()

    def close(self) -> None:
        pygame.display.quit()

    def _wait_until(self, time_s: float) -> None:
        now = time.monotonic()
        late_s = 0.0 if self._epoch is None else now - self._epoch - time_s
        if self._epoch is None or late_s > MAX_CATCH_UP_S:
            self._epoch = now - time_s
            self.late_s += late_s
        self._stop.wait(max(0, -late_s))

    def _seek(self, now_s: float, step_s: float) -> Seek | None:
        if self._source.is_live:
            self._notice = "cannot seek in a live feed"
            return None
        self._epoch = None
        if not self._is_recording:
            last_s = (self._source.duration_s or now_s + step_s + 1) - 1
            target_s = max(0, min(now_s + step_s, last_s))
            return Seek(target_s) if (target_s - now_s) * step_s > 0 else None
        if step_s > 0:
            self._hurry_until_s, self._is_paused = max(now_s, self._hurry_until_s) + step_s, False
        else:
            self._notice = "cannot seek back while writing files"
        return None

    def _snapshot(self, result: Result) -> None:
        stem = f"{self._source.stem}.{result.frame:06d}"
        names = (Path(f"{stem}{f'-{copy}' if copy else ''}.png") for copy in itertools.count())
        path = next(name for name in names if not name.exists())
        try:
            write_picture(path, self.overlay.paint(result, self._layers))
            self._notice = f"saved {path}"
        except OSError as error:
            self._notice = f"{path}: cannot be written ({error.strerror})"

    def _set_title(self, result: Result) -> None:
        minutes, seconds = divmod(int(result.time_s), 60)
        state = f" paused at frame {result.frame}" if self._is_paused else ""
        title = f"rtseg: {Path(self._source.name).name} {minutes}:{seconds:02d}{state} ({self._notice})"
        pygame.display.set_caption(title.encode(errors="replace").decode())

    def _draw(self, result: Result) -> None:
        screen = pygame.display.get_surface()
        assert screen is not None
        area = pygame.Rect((0, 0), self._source.size).fit(screen.get_rect())
        size = (max(area.width, 1), max(area.height, 1))
        if area.size != screen.get_size():
            screen.fill("black")
        screen.blit(
            pygame.image.frombuffer(self.overlay.paint(result, self._layers).resized(size).rgb().data, size, "RGB"),
            area,
        )
