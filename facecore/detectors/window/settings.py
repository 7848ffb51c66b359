"""What can be chosen about the window detector."""

from dataclasses import dataclass

ALGORITHMS = ("adam", "momentum", "descent", "rprop")


@dataclass(frozen=True)
class Settings:
    # What the networks see
    width: int = 32
    height: int = 36
    span: float = 1.15  # the window's height, in face heights
    gradients: bool = True  # gradient histograms beside the corrected pixels

    # The networks and their training
    hidden: int = 96
    units: str = "relu"  # with the logistic loss; "tanh" goes with the squared error from targets of +-0.9
    networks: int = 3  # they vote
    algorithm: str = "adam"
    epochs: int = 4  # at most, in each round
    rounds: int = 2  # of bootstrapping
    from_starter: bool = True  # go on from the starter's weights, if its networks have this shape

    # The scan
    rejection: bool = True  # cheap stages pick the windows that the networks see
    step: int = 2  # pixels between windows, without `rejection`
    factor: float = 1.25
    levels: int = 0  # 0: until a face would fill the photo
    start_level: int = 0
    merge: bool = True  # one box for overlapping windows
    second_look: bool = True  # centre each box on its face, and judge it again
    threshold: float = 0.65

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def face(self) -> float:
        """A face's height in the window, in pixels."""
        return self.height / self.span

    @property
    def shape(self) -> tuple[object, ...]:
        """Detectors can share weights only if this is equal."""
        return self.size, self.span, self.gradients, self.hidden, self.units, self.networks, self.rejection


# Brimblecombe's recipe. His threshold of 0.5-0.8 on an output from -1 to 1 is a score of 0.75-0.9.
PUBLISHED = Settings(
    width=18,
    height=27,
    span=1.0,
    gradients=False,
    hidden=25,
    units="tanh",
    networks=1,
    algorithm="momentum",
    epochs=500,
    rounds=0,
    from_starter=False,
    rejection=False,
    factor=1.2,
    levels=6,
    merge=False,
    second_look=False,
    threshold=0.9,
)
