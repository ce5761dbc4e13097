"""From a pitch recipe to a model's folder."""

from pathlib import Path

from torch import nn

from rtseg.core.errors import UsageError
from rtseg.network.model import Model, load_model
from rtseg.network.modules import read_weights
from rtseg.network.pitch import PitchNetwork
from rtseg.network.pitch_heads import CALIBRATION, PITCH
from rtseg.training.export import export_network
from rtseg.training.pitch.material import read_frames, read_scenery
from rtseg.training.pitch.task import PitchTask
from rtseg.training.recipe import IMAGENET, NOTHING, PitchSources, Recipe


def read_task(recipe: Recipe, sources: PitchSources, data: Path) -> PitchTask:
    frames = [frame for folder in sources.frames for frame in read_frames(data / folder)]
    if unknown := set(sources.held_out) - {frame.match for frame in frames}:
        raise UsageError(f"{min(unknown)}: held out, but no labelled frame is of that match")
    trained_on = [frame for frame in frames if frame.match not in sources.held_out]
    if not trained_on:
        raise UsageError("the recipe leaves no labelled frame to train on")
    held_out = [frame for frame in frames if frame.match in sources.held_out]
    return PitchTask(recipe, trained_on, held_out, read_scenery(data / sources.scenery))


def starting_network(recipe: Recipe) -> PitchNetwork:
    """From the shipped pitch model it takes every layer, and from a segmentation model the encoder."""
    network = PitchNetwork(recipe.encoder, recipe.input_size, pretrained=recipe.start_from == IMAGENET)
    if recipe.start_from in (IMAGENET, NOTHING):
        return network
    model = load_model(PITCH, CALIBRATION) if recipe.start_from == PITCH else load_model(recipe.start_from)
    is_pitch = model.task == CALIBRATION
    if model.encoder != recipe.encoder or (is_pitch and model.input_size != recipe.input_size):
        raise UsageError(f"{recipe.start_from}: has another encoder or input size than the recipe")
    weights = {name: value for name, value in read_weights(model).items() if is_pitch or name.startswith("encoder.")}
    network.load_state_dict(weights, strict=False)
    return network


def export_pitch(network: nn.Module, recipe: Recipe, folder: Path) -> None:
    options = {"encoder": recipe.encoder, "input_size": recipe.input_size}
    model = Model(
        folder,
        recipe.name,
        task=CALIBRATION,
        architecture=PITCH,
        input_size=recipe.input_size,
        encoder=recipe.encoder,
        options=options,
    )
    export_network(network, model, is_compact=True)
