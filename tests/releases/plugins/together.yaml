# together.yaml
name: together
plugins: [paced.py, spiky.py, shifts.py, clicks.py, pooled.py]
replicates: 2
clients: 6
requests: 3000
problem: {type: clicks, arms: 4}
arrivals: {type: shifts, length: 500, rate: 100/s}
network:
  latency: {type: spiky, usual: 20 ms, spike: 1 s}
availability: {type: on-off, mean_down: 1 s, down_share: 0.1, effect: crash}
protocols:
  pooled: {type: pooled-ucb, batch: 20}
  paced: {type: fedlinucb, upload: {type: paced, at_least: 500 ms, at_most: 5 s}}
