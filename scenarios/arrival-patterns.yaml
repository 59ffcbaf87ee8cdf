# Four orders of the same requests, on a fast network and a slow one.
#
# Async hardly cares who comes next, unless clients come one after another (`click-leave`). On the
# slow network each such visit, of 1.5 s, ends before the first answer from the server, and async
# never learns. Sync does best there: a client learns from its own data, and is told results early.
name: arrival-patterns
description: Does it matter in what order the clients' requests come?
replicates: 5
clients: 20
requests: 6000

problem: {type: linear, dimension: 10, arms: 10, noise: 0.1}
arrivals: {type: random, timing: poisson, rate: 200/s}
network: {latency: 10 ms}

protocols:
  async: {type: async-fedsuplinucb, confidence_scale: 0.05, threshold: 0.1}
  sync: {type: sync-fedsuplinucb, confidence_scale: 0.05, threshold: 0.5}

sweep:                     # two keys make a grid of 4 × 2 points
  arrivals.type: [random, round-robin, zipf, click-leave]
  network.latency: [10 ms, 1 s]

explain: true              # what staleness costs, and what causes it
