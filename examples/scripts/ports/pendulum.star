# Gymnasium's Pendulum-v1.
g = option("g", 10.0)
DT = 0.05

max_episode_steps = 200
action_space = Box(-2, 2, 1)

def reset(s):
    s.angle = uniform(-pi, pi)
    s.spin = uniform(-1, 1)

def step(s, action):
    torque = clip(action[0], -2, 2)
    cost = square((s.angle + pi) % (2 * pi) - pi) + 0.1 * square(s.spin) + 0.001 * square(torque)
    s.spin = clip(s.spin + (1.5 * g * sin(s.angle) + 3 * torque) * DT, -8, 8)
    s.angle += s.spin * DT
    return -cost, False

def observe(s):
    return [cos(s.angle), sin(s.angle), s.spin]
