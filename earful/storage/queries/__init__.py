"""The read path: the filter, and a file for each question that is asked of the data."""
