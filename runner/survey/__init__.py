"""Instruments, personas, prompts, reading answers, the judge and reference figures. No network."""
