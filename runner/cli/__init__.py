"""Parses arguments, calls one function, prints."""
