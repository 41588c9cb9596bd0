"""opgauge.check: a kernel and its reference become an engine and its cases."""
