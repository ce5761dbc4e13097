"""The weights that training starts from."""

from torch import nn

from rtseg.core.class_names import plain_name
from rtseg.core.classes import NETWORK_CLASSES
from rtseg.core.errors import UsageError
from rtseg.network.model import SOCCER, load_model
from rtseg.network.modules import build_network, load_network
from rtseg.training.recipe import IMAGENET, NOTHING, Recipe

_HEAD = "segmentation_head."


def starting_network(recipe: Recipe, architecture: str, classes: tuple[str, ...], with_weights: bool) -> nn.Module:
    """From a model, it takes every layer, and the output of each class whose name or role that model knows."""
    if recipe.start_from in (IMAGENET, NOTHING):
        return build_network(architecture, recipe.encoder, len(classes), with_weights and recipe.start_from == IMAGENET)
    model = load_model(recipe.start_from)
    fits = architecture == model.architecture or (architecture, model.architecture) == ("lean", SOCCER)
    if not fits or model.encoder != recipe.encoder or model.options.get("is_binary"):
        theirs = f"{model.architecture} on {model.encoder}"
        raise UsageError(f"{recipe.start_from} is {theirs}, and cannot start {architecture} on {recipe.encoder}")
    network = build_network(
        architecture, recipe.encoder, len(classes), **{} if model.has_foreign_head else model.options
    )
    learned, known = load_network(model).state_dict(), [plain_name(name) for name in model.classes]
    for name, tensor in network.state_dict().items():
        if not name.startswith(_HEAD):
            tensor.copy_(learned[name])
            continue
        for row, title in enumerate(classes):
            if meanings := [meaning for meaning in (plain_name(title), plain_name(title, True)) if meaning in known]:
                tensor[row] = learned[name][known.index(meanings[0])]
    return network


def with_foreign_head(network: nn.Module, recipe: Recipe) -> nn.Module:
    extended = build_network(SOCCER, recipe.encoder, len(NETWORK_CLASSES), foreign=True)
    extended.load_state_dict(network.state_dict(), strict=False)
    return extended
