"""Measure how closely, and how stably, language models answer surveys like a country's people."""
