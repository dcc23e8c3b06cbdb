"""The tables of the report, laid out from the CSV tables."""
