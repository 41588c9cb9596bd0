"""The built-in framework engines. Each `NAME_engine.py` uses the public engine API alone."""
