"""The weights that training starts from."""

from torch import nn

from rtseg.errors import UsageError
from rtseg.model import SOCCER, load_model
from rtseg.training.network import build_network, load_network
from rtseg.training.recipe import IMAGENET, NOTHING, Recipe

_HEAD = "segmentation_head."
_ROLE_OF = {"team_a": "player", "team_b": "player", "goalkeeper_a": "goalkeeper", "goalkeeper_b": "goalkeeper"}


def starting_network(recipe: Recipe, architecture: str, classes: tuple[str, ...], with_weights: bool) -> nn.Module:
    """From a model, it takes every layer, and the output of each class whose name or role that model knows."""
    if recipe.start_from in (IMAGENET, NOTHING):
        return build_network(architecture, recipe.encoder, len(classes), with_weights and recipe.start_from == IMAGENET)
    model = load_model(recipe.start_from)
    fits = architecture == model.architecture or (architecture, model.architecture) == ("lean", SOCCER)
    if not fits or model.encoder != recipe.encoder or model.options.get("is_binary"):
        theirs = f"{model.architecture} on {model.encoder}"
        raise UsageError(f"{recipe.start_from} is {theirs}, and cannot start {architecture} on {recipe.encoder}")
    network = build_network(architecture, recipe.encoder, len(classes), **model.options)
    learned = load_network(model).state_dict()
    for name, tensor in network.state_dict().items():
        if not name.startswith(_HEAD):
            tensor.copy_(learned[name])
            continue
        for row, title in enumerate(classes):
            for known in {title.lower(), _ROLE_OF.get(title.lower()), title} & set(model.classes):
                tensor[row] = learned[name][model.classes.index(known)]
    return network
