# One Slurm task a stack. A pre-empted task saves and is requeued. Needs the slurm extra.
defaults: [submitit_slurm, _self_]

name: rlx # of the job array
cpus_per_task: 1 # a stack uses one core
mem_gb: 4 # for each task
timeout_min: 240 # a task that needs longer saves and is requeued
max_num_timeout: 100 # how often that may happen
signal_delay_s: 120 # how long before the limit it is told to save
