"""`opgauge check`: the problems of kernel benchmarks. docs/problems.md describes them."""
