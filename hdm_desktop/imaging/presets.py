"""Windows to offer beside the first."""

import numpy as np

from hdm_desktop.imaging.picture import Picture, Voi, Window

# In Hounsfield units, as (centre, width).
_CT = {"Lung": (-600, 1500), "Soft tissue": (40, 400), "Bone": (400, 1800), "Brain": (40, 80)}
# Other images have no common unit, so these are percentiles of the image's own values, darkest first.
_RELATIVE = {
    "Full range": (0, 100),
    "More contrast": (5, 95),
    "Dark parts": (1, 60),
    "Bright parts": (45, 99.8),
}


def for_picture(picture: Picture) -> list[tuple[str, Voi]]:
    """The first VOI, the file's others, then the usual ones. A reduced picture is enough."""
    own = list(picture.choices) or [("As first shown", picture.voi)]
    if picture.caption.modality == "CT":
        return own + [(name, Window(c - width / 2, c + width / 2)) for name, (c, width) in _CT.items()]
    values = np.nan_to_num(picture.modality(picture.stored))
    for name, shares in _RELATIVE.items():
        low, high = sorted(
            np.percentile(values, 100 - np.array(shares) if picture.inverted else shares).tolist()
        )
        if Window(low, high) not in dict(own).values():
            own.append((name, Window(low, high)))
    return own
