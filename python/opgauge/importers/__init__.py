"""Turns other tools' files into case files, for `opgauge import`."""
