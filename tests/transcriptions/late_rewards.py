"""LinUCB with instant messages, and rewards that come a constant time after their decision.

Data are lists of request numbers, as in `linucb_family`. Each algorithm is told of requests and rewards in
the order of time, and within an instant of requests first.
"""

from math import log


def events(history, delay, window=None, clicks=False):
    """Yields each request's number, with the earlier requests whose rewards have come since the last."""
    times = [round(time * 1e9) for time in history.requests.times]
    due = {}
    for t, now in enumerate(times):
        come = sorted((time, s) for s, time in due.items() if time < now)
        for _, s in come:
            del due[s]
        yield t, [s for _, s in come]
        gives_up = window is not None and (delay > window or (clicks and history.r[t] == 0))
        due[t] = now + round((window if gives_up else delay) * 1e9)
        if gives_up:
            history.r[t] = 0


def linucb(history, M, central, **feedback):
    """Returns the arms, and at each request the rewards that are still to come."""
    own, awaited = [[] for _ in range(M)], []
    owners = [0 if central else i for i in history.requests.clients]
    for t, come in events(history, **feedback):
        for s in come:
            own[owners[s]].append(s)
        awaited.append(t - sum(map(len, own)))
        history.play(own[owners[t]], t)
    return history.arms, awaited


def fedlinucb(history, M, C, **feedback):
    server, snapshot, local, awaited = [], [[] for _ in range(M)], [[] for _ in range(M)], []
    clients = history.requests.clients
    for t, come in events(history, **feedback):
        for s in come:
            i = clients[s]
            local[i].append(s)
            if history.log_ratio(snapshot[i], local[i], t) > log(1 + C):
                server = server + local[i]
                snapshot[i], local[i] = server, []
        awaited.append(t - len(server) - sum(map(len, local)))
        history.play(snapshot[clients[t]], t)
    return history.arms, awaited


def dislinucb(history, M, D, **feedback):
    """No two rewards may come in one instant."""
    synced, new, awaited = [], [[] for _ in range(M)], []
    clients = history.requests.clients
    for t, come in events(history, **feedback):
        for s in come:
            i = clients[s]
            new[i].append(s)
            if len(new[i]) * history.log_ratio(synced, new[i], t) > D:
                synced, new = synced + [each for own in new for each in own], [[] for _ in range(M)]
        awaited.append(t - len(synced) - sum(map(len, new)))
        history.play(synced + new[clients[t]], t)
    return history.arms, awaited
