# A battery buys and sells electricity for a week, an hour a step. It knows the prices of the next 12 hours.
prices = column("prices.csv", "price")  # euros a MWh; they are synthetic, from make_prices.py
days = option("days", [0, 120])         # a week starts on a day in this range
heuristic = option("heuristic", False)  # follow the rule below, whatever the action

CAPACITY = 4       # MWh
EFFICIENCY = 0.95  # of charging, and again of discharging
WEAR = 5           # euros for each MWh in or out
AHEAD = 12         # hours

max_episode_steps = 7 * 24
action_space = Discrete(3)  # buy at 1 MW, wait, or sell

def reset(s):
    s.hour = 24 * integers(days[0], days[1])
    s.energy = 0.0

def step(s, action):
    power = rule(s) if heuristic else action - 1
    power = clip(power, (s.energy - CAPACITY) / EFFICIENCY, s.energy * EFFICIENCY)
    price, worth = prices[s.hour], s.energy * prices[s.hour]
    s.energy -= power / EFFICIENCY if power > 0 else power * EFFICIENCY
    s.hour += 1
    # What is stored counts at the going price. Otherwise buying would look like a loss until hours later.
    return {"trade": power * price, "stored": s.energy * prices[s.hour] - worth, "wear": -WEAR * abs(power)}, False

def observe(s):
    coming = prices[s.hour:s.hour + AHEAD]
    return [s.energy / CAPACITY, coming[0] / 100, (coming[1:] - coming[0]) / 50]

# The heuristic: sell when the price is well above the mean of the coming hours, and buy when it is well below.
margin = option("margin", 10.0)
window = option("window", 8)

def rule(s):
    gap = prices[s.hour] - mean(prices[s.hour:s.hour + window])
    return sign(gap) if abs(gap) > margin else 0
