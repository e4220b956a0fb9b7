# A queueing network. Parts pass through six stages, at two machines in turn: machine 0 does stages 0, 2 and 4, and machine 1 the
# others. A step is the time until a part arrives or a stage is done, and both come at exponential times.
ARRIVALS = 0.14
RATES = array([1, 0.3, 0.25, 0.6, 0.8, 0.9])

max_episode_steps = 500
action_space = MultiDiscrete([3, 3])  # which of its stages each machine works on

def reset(s):
    s.queues = integers(0, 3, 6)

def mask(s):
    waiting = s.queues.reshape(3, 2).T > 0
    return concatenate([row | (not row.any()) for row in waiting])  # a machine may idle only if it has no work

def step(s, action):
    stages = 2 * action + arange(2)
    rates = append(RATES[stages] * (s.queues[stages] > 0), ARRIVALS)
    cost = s.queues.sum() * exponential(1 / rates.sum())
    event = choice(rates)
    if event == 2:
        s.queues[0] += 1
    else:
        stage = stages[event]
        s.queues[stage] -= 1
        if stage < 5:
            s.queues[stage + 1] += 1
    return -cost / 10, False

def observe(s):
    return s.queues / 10
