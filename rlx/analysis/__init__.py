"""Comparisons and reports. They read run folders only, and never import torch."""
