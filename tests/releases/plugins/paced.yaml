# paced.yaml
name: paced
plugins: [paced.py]
replicates: 2
clients: 10
requests: 4000
problem: {type: linear, dimension: 10, arms: 10}
arrivals: {type: random, rate: 100/s}
network: {latency: 50 ms}
protocols:
  determinant: {type: async-fedsuplinucb, confidence_scale: 0.03, threshold: 0.1}
  paced:
    type: async-fedsuplinucb
    confidence_scale: 0.03
    upload: {type: paced, at_least: 2 s, at_most: 10 s}
