# @package agent.loss
# A distribution over returns, as probabilities of fixed atoms.
_target_: rlx.value_losses.Categorical
atoms: 51 # returns that can be predicted, evenly spaced
v_min: null # the lowest, to which lower returns are cut; null: it follows the rewards
v_max: null # the highest; null: it follows the rewards
initial: null # [low, high], from where ends that follow move outwards; null: ±1 / (1 - γ)
