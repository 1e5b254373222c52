"""The settings that determine a network's shape, and the named sets of them."""

from dataclasses import dataclass

SPAM_BRANCHES = ("transformer", "convolution", "codebook")
AGGREGATORS = ("afam", "conv", "elan", "csp")


@dataclass(frozen=True)
class Architecture:
    """The shape of a network. A weights file carries its own."""

    encoder: str
    """A timm model name, with the tag of its ImageNet weights."""
    widths: tuple[int, ...]
    """Decoder channels at strides 4, 8, 16 and, if there is a fourth, 32."""
    head_width: int
    spam: tuple[str, ...] = SPAM_BRANCHES
    """SPAM's branches. None at all leaves SPAM out."""
    aggregator: str = "afam"
    codewords: int = 64
    context_px: int = 224
    """The side of the window that attention sees."""
    guided: bool = False
    """Whether the density map settles doubtful anchors."""
    sized: bool = False
    """Whether the network gives each head's height."""


PRESETS = {
    "fast": Architecture(
        "mobilenetv4_conv_small.e2400_r224_in1k", (32, 64, 96, 128), 48, guided=True
    ),
    "paper": Architecture("vgg16_bn.tv_in1k", (96, 192, 256), 96),
}
