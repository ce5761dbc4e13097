"""`rtseg build`."""

import shutil
from argparse import Namespace

from rtseg.backends.choice import choices
from rtseg.backends.engine import Shapes
from rtseg.cli.console import console, say
from rtseg.core.files import replacing
from rtseg.network.model import load_model
from rtseg.network.number_heads import NUMBERS
from rtseg.network.pitch_heads import CALIBRATION, PITCH
from rtseg.pipeline.numbers import NUMBER_SHAPES
from rtseg.pipeline.second_look import LOOK_SHAPES


def main(options: Namespace) -> int:
    model = load_model(options.model)
    precisions = [choices("tensorrt", precision, model.has_int8)[0][1] for precision in options.precision or ["auto"]]
    from rtseg.backends.tensorrt import load_plan

    options.output.mkdir(parents=True, exist_ok=True)
    whole = Shapes(model.input_size_for(options.size))
    pitch = load_model(PITCH, CALIBRATION)
    for precision in precisions:
        plans = [(model, precision, shapes) for shapes in ([whole] if model.is_plain else [whole, LOOK_SHAPES])]
        plans.append((pitch, "fp32" if precision == "int8" else precision, Shapes(pitch.input_size)))
        if not model.is_plain:
            plans.append((load_model(NUMBERS, NUMBERS), precision, NUMBER_SHAPES))
        for plan in plans:
            with console.status("building"):
                _, cached = load_plan(*plan)
            with replacing(options.output / cached.name) as unfinished:
                shutil.copy(cached, unfinished)
            say(f"Wrote {options.output / cached.name}")
    return 0
