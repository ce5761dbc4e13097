"""The weights that training starts from."""

from torch import nn

from rtseg.core.class_names import plain_name
from rtseg.core.classes import NETWORK_CLASSES
from rtseg.core.errors import UsageError
from rtseg.network.heads import OPTIONAL_HEADS
from rtseg.network.model import INSTANCES, load_model
from rtseg.network.modules import build_network, load_network, read_weights
from rtseg.training.recipe import IMAGENET, NOTHING, Recipe

_HEAD = "segmentation_head."
MAX_BRANCH_GAIN = 3.0


def _narrow_for_int8(network: nn.Module) -> None:
    """ImageNet leaves a few of MobileNetV4's channels 20 times the rest, which a shared INT8 scale then rounds away."""
    for name, weight in network.state_dict().items():
        if name.endswith(("pw_proj.bn.weight", "pw_proj.bn.bias")):
            weight.clamp_(-MAX_BRANCH_GAIN, MAX_BRANCH_GAIN)


def starting_network(recipe: Recipe, architecture: str, classes: tuple[str, ...], with_weights: bool) -> nn.Module:
    """From a model, it takes every layer that both have, and the output of each class whose name or role it knows.

    A head that the model lacks starts afresh, and one that only the model has is left behind.
    """
    if recipe.start_from in (IMAGENET, NOTHING):
        is_pretrained = with_weights and recipe.start_from == IMAGENET
        network = build_network(architecture, recipe.encoder, len(classes), is_pretrained)
        if architecture == INSTANCES:
            _narrow_for_int8(network)
        return network
    model = load_model(recipe.start_from)
    # Every soccer architecture is the lean one with heads added.
    fits = architecture == model.architecture or "unetplusplus" not in (architecture, model.architecture)
    if not fits or model.encoder != recipe.encoder or model.options.get("is_binary"):
        theirs = f"{model.architecture} on {model.encoder}"
        raise UsageError(f"{recipe.start_from} is {theirs}, and cannot start {architecture} on {recipe.encoder}")
    inherited = model.options if architecture == model.architecture else {}
    options = {name: value for name, value in inherited.items() if name not in OPTIONAL_HEADS}
    network = build_network(architecture, recipe.encoder, len(classes), **options)
    learned, known = load_network(model).state_dict(), [plain_name(name) for name in model.classes]
    for name, tensor in network.state_dict().items():
        if name not in learned:
            continue
        if name.startswith(_HEAD) and learned[name].shape[1:] == tensor.shape[1:]:
            for row, title in enumerate(classes):
                if meanings := [each for each in (plain_name(title), plain_name(title, True)) if each in known]:
                    tensor[row] = learned[name][known.index(meanings[0])]
        elif learned[name].shape == tensor.shape:
            tensor.copy_(learned[name])
    return network


def with_foreign_head(network: nn.Module, recipe: Recipe) -> nn.Module:
    extended = build_network(INSTANCES, recipe.encoder, len(NETWORK_CLASSES), foreign=True)
    if recipe.start_from not in (IMAGENET, NOTHING):  # its own head, if it has one, is a far better start than none
        earlier = read_weights(load_model(recipe.start_from))
        extended.load_state_dict({name: t for name, t in earlier.items() if name.startswith("foreign.")}, strict=False)
    extended.load_state_dict(network.state_dict(), strict=False)
    return extended
