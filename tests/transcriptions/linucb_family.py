"""LinUCB, FedLinUCB, Async-LinUCB and DisLinUCB, with instant messages.

A node's data are a list of request numbers. Every use of them sums them from scratch, each weighed
2^(-age / half_life). Each algorithm returns its arms, and (request, client) for every upload and download.
"""

from math import inf, log, sqrt

import numpy as np
from transcriptions.common import argmax, logdet, norms


class History:
    def __init__(self, requests, beta=None, sigma=None, delta=0.1, half_life=inf, ridge=1):
        self.requests, self.arms, self.ridge = requests, [], ridge
        self.beta, self.sigma, self.delta, self.half_life = beta, sigma, delta, half_life
        T, _, self.d = requests.contexts.shape
        self.x, self.r = np.zeros((T, self.d)), np.zeros(T)

    def statistics(self, data, t):
        data, times = np.array(data, int), self.requests.times
        weighed = self.x[data].T * 2.0 ** (-(times[t] - times[data]) / self.half_life)
        return self.ridge * np.eye(self.d) + weighed @ self.x[data], weighed @ self.r[data]

    def log_ratio(self, base, more, t):
        return logdet(self.statistics(base + more, t)[0]) - logdet(self.statistics(base, t)[0])

    def play(self, data, t):
        A, b = self.statistics(data, t)
        x, beta = self.requests.contexts[t], self.beta
        if beta is None:
            volume = self.d * log(1 + len(data) / (self.d * self.ridge))
            beta = self.sigma * sqrt(volume + 2 * log(1 / self.delta)) + sqrt(self.ridge)
        a = argmax(x @ np.linalg.solve(A, b) + beta * norms(x, A))
        self.x[t], self.r[t] = x[a], self.requests.rewards[t, a]
        self.arms.append(a)


def linucb(history, M, central):
    own = [[] for _ in range(M)]
    for t, i in enumerate(history.requests.clients):
        data = own[0 if central else i]
        history.play(data, t)
        data.append(t)
    return history.arms, [], []


def fedlinucb(history, M, C):
    server, snapshot, local = [], [[] for _ in range(M)], [[] for _ in range(M)]
    exchanges = []
    for t, i in enumerate(history.requests.clients):
        history.play(snapshot[i], t)
        local[i].append(t)
        if history.log_ratio(snapshot[i], local[i], t) > log(1 + C):
            server = server + local[i]
            snapshot[i], local[i] = server, []
            exchanges.append((t, i))
    return history.arms, exchanges, exchanges


def async_linucb(history, M, gamma_up, gamma_down):
    """As its authors state it: the server keeps, and sends, the difference that each client lacks."""
    shared, unsent, lacks = ([[] for _ in range(M)] for _ in range(3))
    server, uploads, downloads = [], [], []
    for t, i in enumerate(history.requests.clients):
        history.play(shared[i] + unsent[i], t)
        unsent[i].append(t)
        if history.log_ratio(shared[i], unsent[i], t) > log(gamma_up):
            server += unsent[i]
            for j in range(M):
                (shared if j == i else lacks)[j] += unsent[i]
            unsent[i] = []
            uploads.append((t, i))
            for j in range(M):
                if history.log_ratio(list(set(server) - set(lacks[j])), lacks[j], t) > log(gamma_down):
                    shared[j], lacks[j] = shared[j] + lacks[j], []
                    downloads.append((t, j))
    return history.arms, uploads, downloads


def dislinucb(history, M, D):
    """A round follows the last request of the instant in which it was triggered."""
    times = [*history.requests.times, inf]
    synced, new, triggered, exchanges = [], [[] for _ in range(M)], False, []
    for t, i in enumerate(history.requests.clients):
        history.play(synced + new[i], t)
        new[i].append(t)
        triggered |= len(new[i]) * history.log_ratio(synced, new[i], t) > D
        if triggered and times[t + 1] > times[t]:
            synced += [each for own in new for each in own]
            new, triggered = [[] for _ in range(M)], False
            exchanges += [(t, j) for j in range(M)]
    return history.arms, exchanges, exchanges
