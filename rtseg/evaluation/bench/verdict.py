"""Answers a benchmark's question: is it fast enough, in which precision, and at what cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from rtseg.evaluation.bench.quality import Quality, Steady
from rtseg.evaluation.bench.speed import Speed

# A precision that agrees with FP32 less than this is advised only if no other is fast enough.
MIN_EQUAL_PIXELS, MIN_BALL_F1 = 0.99, 0.9


@dataclass(frozen=True)
class Measured:
    precision: str
    speed: Speed
    quality: Quality

    @property
    def name(self) -> str:
        return f"{self.speed.backend} {self.precision}"

    @property
    def is_close_to_fp32(self) -> bool:
        agreement = self.quality.agreement_with_fp32
        return agreement.pixels >= MIN_EQUAL_PIXELS and (agreement.ball_f1 is None or agreement.ball_f1 >= MIN_BALL_F1)

    def reaches(self, min_fps: float) -> bool:
        return self.speed.end_to_end_fps >= min_fps


def recommended(engines: Sequence[Measured], min_fps: float) -> Measured:
    return max(engines, key=lambda e: (e.reaches(min_fps), e.is_close_to_fp32, e.speed.end_to_end_fps))


def _costs(quality: Quality, exact: Steady) -> Iterator[str]:
    agreement, own = quality.agreement_with_fp32, quality.smoothed
    yield f"{1 - agreement.pixels:.2%} of pixels differ"
    if agreement.ball_f1 is not None:
        yield f"the ball's F1 is {agreement.ball_f1:.3f}"
    # A class that shows for only a few frames would swing a mean.
    if shared := own.stability_by_class.keys() & exact.stability_by_class.keys():
        change = median(own.stability_by_class[name] - exact.stability_by_class[name] for name in shared)
        yield f"the median class's stability changes by {change:+z.3f}"
    if own.flicker is not None and exact.flicker is not None:
        yield f"flicker goes from {exact.flicker:.3%} to {own.flicker:.3%}"


def answer(engines: Sequence[Measured], exact: Steady, min_fps: float) -> Iterator[str]:
    """`exact` is how steady FP32 is."""
    passed = [engine.name for engine in engines if engine.reaches(min_fps)]
    yield f"{'Yes' if passed else 'No'}. {', '.join(passed) or 'No engine'} reached {min_fps:g} FPS end to end."
    best = recommended(engines, min_fps)
    fps, fp32 = best.speed.end_to_end_fps, next((engine for engine in engines if engine.precision == "fp32"), best)
    gain = "" if fp32 is best else f", {fps / fp32.speed.end_to_end_fps:.1f} times FP32's"
    yield f"Use --backend {best.speed.backend} --precision {best.precision}: {fps:.1f} FPS{gain}."
    if best.precision == "fp32":
        yield "That costs nothing in agreement or stability: FP32 is the reference."
    else:
        doubt = "" if best.is_close_to_fp32 else " That is more than usual; look at its results before relying on them."
        yield f"Against FP32, {'; '.join(_costs(best.quality, exact))}.{doubt}"
    for engine in engines:
        if engine.speed.end_to_end_fps > fps:
            yield f"{engine.name} is faster, but {'; '.join(_costs(engine.quality, exact))}."
