# A heater that should keep a room at 20 degrees, through a day with a cold night.
# A script is Starlark, which reads as Python. It has NumPy's functions without the "np.", and needs no imports.

price = option("price", 0.1)              # of an hour's full power; try --set env.options.price=2

max_episode_steps = 48                    # half-hours
action_space = Discrete(3)                # off, half or full; or Box(low, high, n), MultiDiscrete([3, 4]), MultiBinary(n)

def reset(s):
    # The state is whatever reset assigns to s: numbers, and arrays such as zeros(3).
    s.hour = 0
    s.room = uniform(15, 25)

def outside(hour):
    return 8 - 6 * cos(2 * pi * hour / 24)

def step(s, action):
    power = action / 2
    s.room += 0.1 * (outside(s.hour) - s.room) + 2.5 * power + normal(0, 0.1)
    s.hour += 0.5
    report("temperature", s.room)         # logged as info/temperature; print(s.room) would show in "env step"

    # The reward is a number, or named terms that are summed. The second value is whether the episode terminates.
    reward = {"comfort": 1 - abs(s.room - 20) / 2, "energy": -price * power / 2}
    return reward, False

def observe(s):
    # What the policy sees. It learns best from numbers of about -1 to 1.
    return [(s.room - 20) / 5, (outside(s.hour) - 8) / 6]

# To forbid some actions, say which are allowed:
# def mask(s):
#     return [True, True, s.room < 22]
