"""Agents. Each file follows its paper's algorithm box."""
