"""The built-in cases of the ops that come in families."""
