"""The recipe: Veino's (2004) as published, and the defaults that measure best."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    longest_side: int = 320  # pixels; every photo is brought to this size first
    levels: int = 16
    factor: float = 2**0.25  # between one pyramid level and the next
    start_level: int = 0  # skips the smallest faces
    tilt: float = 25.0  # degrees; the pyramid is also scanned leaning this far either way
    window_width: int = 16  # pixels; a window is 1.5 times as high
    window_span: float = 1.4  # a window's width, in outer-eye distances
    step: int = 1  # pixels between windows
    blur: float = 0.0  # sigma, in pixels of a level
    components: int = 128
    even_lighting: bool = True  # take brightness out of the colours, and shading out of the windows
    colour: str = "table"  # or "gaussian"
    fit: str = "learned"  # or "residual": the L1 distance of a window from its reconstruction
    finding: str = "peaks"  # or "components": of the thresholded product of the two maps
    bootstrap_rounds: int = 2
    false_per_photo: float = 0.8  # the threshold is learned so as to let this many false boxes through

    @property
    def window_shape(self) -> tuple[int, int]:
        return self.window_width * 3 // 2, self.window_width


PUBLISHED = Settings(
    longest_side=400,
    levels=4,
    factor=2**0.5,
    tilt=0.0,
    window_width=60,
    window_span=1.0,
    step=4,
    blur=4.0,
    components=15,
    even_lighting=False,
    fit="residual",
    finding="components",
    bootstrap_rounds=0,
    false_per_photo=2.0,
)
