"""From a log, or a file of answers, to answers and tables on disk."""
