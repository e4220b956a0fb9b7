# Jobs arrive one at a time at a small cluster. Each is put on a server with room for it, or turned away.
servers = option("servers", 3)
heuristic = option("heuristic", False)  # follow the rule below, whatever the action

CORES = 8                    # in a server
SIZES = array([1, 2, 4, 8])  # cores that a job may need, all on one server
LONGEST = 16                 # steps that a job may run for

max_episode_steps = 200
action_space = Discrete(servers + 1)  # a server, or the last choice to turn the job away

def arrive(s):
    s.cores = SIZES[choice([3, 3, 3, 1])]
    s.steps = integers(4, LONGEST + 1)
    s.bid = uniform(0.2, 1) * sqrt(s.cores)  # for each core and step; large jobs pay more

def reset(s):
    s.free = full((servers, LONGEST), CORES)  # each server's free cores, now and at the coming steps
    arrive(s)

def mask(s):
    return append(s.free.T[0] >= s.cores, True)

def step(s, action):
    server = rule(s) if heuristic else action
    reward = 0
    if server < servers:
        s.free[server] -= s.cores * (arange(LONGEST) < s.steps)
        reward = s.bid * s.cores * s.steps
    report("load", 1 - mean(s.free.T[0]) / CORES)

    s.free = roll(s.free, -1, axis=1)
    s.free.T[-1] = CORES
    arrive(s)
    return reward, False

def observe(s):
    return {"free": s.free.T[::3] / CORES, "size": SIZES == s.cores, "steps": s.steps / LONGEST, "bid": s.bid}

# The heuristic: turn low bids away, and put the others where they fit most tightly.
least_bid = option("least_bid", 0.8)

def rule(s):
    room = s.free.T[0] - s.cores
    if s.bid < least_bid or all(room < 0):
        return servers
    return argmin(where(room < 0, inf, room))
