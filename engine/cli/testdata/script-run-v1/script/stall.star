bonus = option("bonus", 1)
prices = column("data/prices.csv", "price")
max_episode_steps = 3
action_space = Discrete(2)

def reset(s):
    s.hour = integers(0, 3)

def step(s, action):
    s.hour = (s.hour + 1) % 3
    return {"price": prices[s.hour], "bonus": bonus * action}, False

def observe(s):
    return [s.hour]
