"""Learning to defer to a population (Tailor et al. 2024), with the classifier frozen as IFD's is."""

import numpy as np
import torch
from torch import nn

from hdm_desktop.decide.arrays import Floats, Ints
from hdm_desktop.decide.votes import Votes

WIDTH, STEPS, BATCH = 64, 600, 128


class L2DPop(nn.Module):
    """A reader is the mean embedding of (features, true class, their answer) over their context cases."""

    def __init__(self, features: Floats, p: Floats, truth: Ints) -> None:
        super().__init__()
        self.x, self.log_p = (
            torch.tensor(features, dtype=torch.float32),
            torch.tensor(np.log(p + 1e-9), dtype=torch.float32),
        )
        self.truth, self.classes = torch.tensor(truth), nn.Embedding(p.shape[1], 16)
        self.encode = nn.Sequential(
            nn.Linear(self.x.shape[1] + 32, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()
        )
        self.reject = nn.Sequential(nn.Linear(self.x.shape[1] + WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))

    def forward(self, context: Votes, pool: Votes) -> torch.Tensor:
        """The deferral logit for each vote in `pool`."""
        seen = [
            self.x[context.case],
            self.classes(self.truth[context.case]),
            self.classes(torch.tensor(context.answers[:, 0]).long()),
        ]
        member = (
            nn.functional.one_hot(
                torch.tensor(context.reader), int(max(context.reader.max(), pool.reader.max())) + 1
            )
            .float()
            .T
        )
        readers = member @ self.encode(torch.cat(seen, dim=1)) / member.sum(dim=1, keepdim=True).clamp(min=1)
        return self.reject(torch.cat([self.x[pool.case], readers[pool.reader]], dim=1))[:, 0]

    def fit(self, history: Votes, size: int) -> "L2DPop":
        """Minimise -log q_y - [answer = y] log q_defer, with fresh context sets at every step."""
        rng, optimiser = (
            np.random.default_rng(0),
            torch.optim.AdamW(self.parameters(), 2e-3, weight_decay=0.01),
        )
        own = [np.flatnonzero(history.reader == reader) for reader in np.unique(history.reader)]
        for _ in range(STEPS):
            readers = [own[at] for at in rng.permutation(len(own))[:8]]
            context = history[np.concatenate([rng.permutation(rows)[:size] for rows in readers])]
            batch = history[rng.choice(np.concatenate(readers), BATCH)]
            q = torch.cat([self.log_p[batch.case], self(context, batch)[:, None]], dim=1).log_softmax(dim=1)
            y = self.truth[batch.case]
            loss = -(q[torch.arange(BATCH), y] + (torch.tensor(batch.answers[:, 0]) == y) * q[:, -1]).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        return self

    def margins(self, context: Votes, pool: Votes) -> Floats:
        with torch.no_grad():
            return (self(context, pool) - self.log_p[pool.case].max(dim=1).values).numpy()
