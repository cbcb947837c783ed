"""From one command to many runs: arms, stacks, and the processes that train them."""
