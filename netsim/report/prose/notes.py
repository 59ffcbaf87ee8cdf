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
        "Gram matrix of all observations made so far, less that of the one in use. It is zero with all "
        "data at hand, and grows with what the missing observations would have taught.",
    ),
    (
        "Intervals",
        "± gives Student's 95% interval over replicates, unless it rounds to zero. It is the interval of one "
        "mean, not corrected for the others, and assumes that no rare replicate goes far worse than the "
        "rest. Protocols meet the same requests in a replicate, so differences are paired. Where replicates "
        "are refits of one log, ± is √(n + 1) times as wide for n of them, to hold the log's uncertainty. "
        "Where replicates were added until it was narrow enough, it is widened by a tenth.",
    ),
    (
        "Verdicts",
        "All the comparisons that this report could make are judged together, by paired tests and Holm's "
        "rule. Under the same assumption, the chance that any difference it calls clear is not there is at "
        "most 5%. A protocol wins a point if all others are clearly behind. A setting that stalled in any "
        "replicate never wins. At equal bytes, only measured settings are compared.",
    ),
    (
        "Figures",
        "A figure that needs one value of a condition has a panel for each. A protocol with swept keys of "
        "its own is named with the setting shown. Protocols that send nothing are left out of the figures "
        "of traffic.",
    ),
)
