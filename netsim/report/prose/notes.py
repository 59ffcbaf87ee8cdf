"""The terms that a report uses, for a reader who has only the report."""

NOTES = (
    (
        "Regret",
        "The best arm's mean less the chosen arm's, summed over requests. An unserved request is charged "
        "what a uniform choice would expect (the column regret_offered). Steady regret counts from the end "
        "of the warm-up.",
    ),
    ("Traffic", "All bytes on the wire, up and down: messages, headers, acknowledgements and resends."),
    (
        "Staleness",
        "Measured at each decision. The age is the time since the snapshot in use left the server, and the "
        "version lag counts the server's updates since. The information gap is the log determinant of the "
        "Gram matrix of all observations made so far, less that of the one in use.",
    ),
    (
        "Intervals",
        "± gives Student's 95% interval over replicates, unless it rounds to zero. Protocols meet the same "
        "requests in a replicate, so differences are paired, and can be clear where two intervals overlap.",
    ),
    (
        "Verdicts",
        "A protocol wins a point if it is ahead of every other by a paired test at 5%, corrected for the "
        "number of its settings and of points. A setting that stalled in any replicate never wins.",
    ),
    (
        "Figures",
        "A figure of one point names it above the axes. A protocol with swept keys of its own is shown with "
        "its best setting there. Protocols that send nothing are left out of the figures of traffic.",
    ),
)
