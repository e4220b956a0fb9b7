# Gymnasium's CartPole-v1.
sutton_barto_reward = option("sutton_barto_reward", False)

GRAVITY, CART_MASS, POLE_MASS, HALF_LENGTH, FORCE, DT = 9.8, 1.0, 0.1, 0.5, 10.0, 0.02
MASS = CART_MASS + POLE_MASS

max_episode_steps = 500
action_space = Discrete(2)

def reset(s):
    s.x, s.velocity, s.angle, s.spin = uniform(-0.05, 0.05, 4)

def step(s, action):
    force = FORCE if action == 1 else -FORCE
    drive = (force + POLE_MASS * HALF_LENGTH * square(s.spin) * sin(s.angle)) / MASS
    inertia = HALF_LENGTH * (4 / 3 - POLE_MASS * square(cos(s.angle)) / MASS)
    angular = (GRAVITY * sin(s.angle) - cos(s.angle) * drive) / inertia
    linear = drive - POLE_MASS * HALF_LENGTH * angular * cos(s.angle) / MASS

    s.x += DT * s.velocity
    s.velocity += DT * linear
    s.angle += DT * s.spin
    s.spin += DT * angular
    fell = abs(s.x) > 2.4 or abs(s.angle) > 12 * pi / 180
    if sutton_barto_reward:
        return -1 if fell else 0, fell
    return 1, fell

def observe(s):
    return [s.x, s.velocity, s.angle, s.spin]
