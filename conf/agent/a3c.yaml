# @package agent
# A2C in worker processes that update shared weights without waiting. It does not repeat exactly.
defaults: [a2c, _self_]

workers: 2 # processes for each run
