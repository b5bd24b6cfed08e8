"""Greedy selection of readers (Paat and Shen 2025), and the rules that it builds on.

Rebuilt from the authors' summary of their paper and from Singh, Jain and Jha (2023). Throughout, `prior`
is (N, Q, C) p(x), `inside` is (N, Q, C) membership of the set, and the results are (N, Q) answers.
"""

import numpy as np

from hdm_desktop.decide.arrays import Bools, Floats, Ints, log, normalised, one_hot
from hdm_desktop.decide.votes import Votes


def most_likely_matrices(counts: Floats) -> Floats:
    """Maximum likelihood, with one more read spread over each row so that odds stay finite."""
    return normalised(counts + 1 / counts.shape[-1])


def set_members(flagged: Bools, single: bool) -> Bools:
    """(N, L) sets as (N, Q, C). An empty set rules nothing out; a multi-label set never rules out "no"."""
    if single:
        return np.asarray(flagged | ~flagged.any(axis=1, keepdims=True))[:, None]
    return np.stack([np.ones_like(flagged), flagged], axis=-1)


def _best(score: Floats, prior: Floats, inside: Bools) -> Ints:
    """The highest score within the set. p(x) breaks ties."""
    best: Ints = np.where(inside, score + 1e-7 * prior, -np.inf).argmax(axis=-1)
    return best


def majority(votes: Votes, prior: Floats, inside: Bools) -> Ints:
    return _best(votes.tally(len(prior), prior.shape[-1]), prior, inside)


def keep(votes: Votes, confusion: Floats, prior: Floats, inside: Bools) -> Bools:
    """(M, Q): the votes that greedy selection keeps.

    With o_ij = phi_i(h_i | j) / (1 - phi_i(h_i | j)) and only answers within the set, the pseudo-label is
    y* = argmax over j in the set of the product of max(o_ij, 1), and a reader is kept if o_iy* > 1.
    """
    phi = votes.likelihoods(confusion)
    within = (one_hot(votes.answers, prior.shape[-1]) & inside[votes.case]).any(axis=-1, keepdims=True)
    support = np.maximum(log(phi) - log(1 - phi), 0) * within
    pseudo = _best(votes.per_case(support, len(prior)), prior, inside)
    kept: Bools = np.take_along_axis(support, pseudo[votes.case][..., None], axis=-1)[..., 0] > 0
    return kept


def _only(votes: Votes, kept: Bools) -> Votes:
    return Votes(votes.case, votes.reader, np.where(kept, votes.answers, -1), votes.aided)


def greedy(votes: Votes, confusion: Floats, prior: Floats, inside: Bools) -> Ints:
    """The majority of the kept readers; p(x) where none is kept."""
    return majority(_only(votes, keep(votes, confusion, prior, inside)), prior, inside)


def singh(votes: Votes, confusion: Floats, prior: Floats) -> Ints:
    """Selection over all labels, then the Bayes product of the model and the kept readers."""
    everything = np.ones(prior.shape, bool)
    kept = _only(votes, keep(votes, confusion, prior, everything))
    return _best(log(prior) + kept.log_likelihood(confusion, len(prior)), prior, everything)


def hint(confusion: Floats, prior: Floats) -> Floats:
    """(N, R) phi_i(y* | y*) for the likeliest label, before anyone has read. Above 1/2 suggests the reader."""
    right = np.diagonal(confusion, axis1=-2, axis2=-1)
    mean: Floats = np.einsum(
        "nqc,rqc->nr", one_hot(prior.argmax(axis=-1), prior.shape[-1]), right, optimize=True
    )
    return mean / int(prior.shape[1])
