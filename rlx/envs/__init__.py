"""Gymnasium envs: making them, and stepping those of a whole stack together."""
