"""Speed and memory beside a bare HTTP loop and other runners. `python -m benchmarks.speed --help` has the options."""
