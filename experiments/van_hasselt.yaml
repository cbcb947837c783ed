# @package _global_
# Figures 1 and 2 of van Hasselt et al. 2016: the bias of the max, with no agent involved.
study:
  train: false
