# A shop orders three products each morning, for 13 weeks. What it has no stock for is a lost sale.
lead_times = option("lead_times", [1, 2, 4])  # days until an order of each product arrives
order_fee = option("order_fee", 12.0)         # for each day with an order, however many products share it
heuristic = option("heuristic", False)        # follow the rule below, whatever the action

DEMAND = array([6, 4, 3])                            # units of each product on an average day
WEEK = array([0.6, 0.6, 0.7, 0.9, 1.5, 1.9, 0.8])    # how busy each day is, from Monday
MARGIN = array([3, 4, 6])                            # profit on a unit sold
HOLDING = array([0.3, 0.3, 0.4])                     # cost of keeping a unit overnight
CASE = array([6, 4, 3])                              # units in a case
MOST = 6                                             # cases of a product in one order

max_episode_steps = 91
action_space = MultiDiscrete([MOST + 1] * 3)  # cases of each product

def reset(s):
    s.day = integers(0, 7)
    s.stock = DEMAND * (array(lead_times) + 1)
    s.coming = zeros((max(lead_times), 3))  # row d arrives in d + 1 days

def step(s, action):
    cases = rule(s) if heuristic else action
    for product, days in enumerate(lead_times):
        s.coming[days - 1, product] += cases[product] * CASE[product]

    demand = poisson(DEMAND * WEEK[s.day])
    lost = maximum(demand - s.stock, 0)
    s.stock -= demand - lost
    report("units_lost", sum(lost))
    reward = {"lost_sales": -dot(MARGIN, lost), "holding": -dot(HOLDING, s.stock), "orders": -order_fee * any(cases > 0)}

    s.stock += s.coming[0]
    s.coming = concatenate([s.coming[1:], zeros((1, 3))])
    s.day = (s.day + 1) % 7
    return reward, False

def observe(s):
    supply = s.stock + cumsum(s.coming, axis=0)  # all that will have come by each of the next days
    return {"day": one_hot(s.day, 7), "stock": s.stock / DEMAND, "supply": supply / DEMAND}

# The heuristic: once any product would run short before an order could arrive, top them all up.
safety = option("safety", -0.25)  # days of demand to keep in reserve; below 0 it accepts a shortage to save on orders
cover = option("cover", 4)        # days past the lead time that an order should last

def expected(s, extra):
    return DEMAND * array([sum([WEEK[(s.day + d) % 7] for d in range(days + extra)]) for days in lead_times])

def rule(s):
    position = s.stock + s.coming.sum(axis=0)
    if all(position - expected(s, 1) >= safety * DEMAND):
        return zeros(3)
    return clip(round((expected(s, cover) + safety * DEMAND - position) / CASE), 0, MOST)
