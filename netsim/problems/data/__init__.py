"""Problems made from data sets."""
