"""torchxrayvision's chest classifiers: `hdm model PROJECT xrv`, or `xrv:chex` and the like."""

from hdm_desktop.plugin import Model, Network, Question, Scorer, hook

ABOUT = (
    "torchxrayvision ranks 18 chest findings from the first case. It needs no account, references or GPU, "
    "and downloads about 30 MB."
)


@hook
def hdm_scorers() -> list[Scorer]:
    return [Scorer("xrv", ABOUT, _find, _load, suits="chest")]


# Both run in the worker. The window imports this module too, and must not wait for torch.
def _find(spec: str) -> Model:
    from hdm_xrv import densenet

    return densenet.find(spec)


def _load(question: Question, device: str) -> Network:
    from hdm_xrv import densenet

    return densenet.load(question, device)
