"""The one switch of every accelerator, kernel tables included. Tests turn it off and compare."""

ENABLED = True
