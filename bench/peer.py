"""Prints the seconds that SMPyBandits' UCBV takes. It runs in that library's own environment."""

import sys
import time

import numpy as np
from SMPyBandits.Policies import UCBV

arms, horizon = map(int, sys.argv[1:])
rng = np.random.default_rng(1)
means, luck = rng.random(arms).tolist(), rng.random(horizon).tolist()
policy = UCBV(arms)
policy.startGame()
start = time.process_time()
for draw in luck:
    arm = policy.choice()
    policy.getReward(arm, float(draw < means[arm]))
seconds = time.process_time() - start
assert policy.pulls.sum() == horizon
assert policy.pulls @ means > 0.6 * horizon
print(seconds)
