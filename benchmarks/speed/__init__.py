"""Times every interface beside its peer, in one run. `python -m benchmarks.speed --help` lists the parts."""
