"""Problems whose means are linear in the contexts."""
