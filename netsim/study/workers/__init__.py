"""Where a run is done: in a process of this machine, or on a cluster."""
