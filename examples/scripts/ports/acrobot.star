# Gymnasium's Acrobot-v1. Each link has a mass, a length and a moment of inertia of 1, and its centre of mass halfway.
GRAVITY, DT = 9.8, 0.2
TOP_SPEED = array([4 * pi, 9 * pi])

max_episode_steps = 500
action_space = Discrete(3)

def reset(s):
    s.angles = uniform(-0.1, 0.1, 2)
    s.spins = uniform(-0.1, 0.1, 2)

def rates(y, torque):
    angle1, angle2, spin1, spin2 = y
    d1 = 3.5 + cos(angle2)
    d2 = 1.25 + 0.5 * cos(angle2)
    phi2 = 0.5 * GRAVITY * sin(angle1 + angle2)
    phi1 = -(0.5 * spin2 + spin1) * spin2 * sin(angle2) + 1.5 * GRAVITY * sin(angle1) + phi2
    angular2 = (torque + d2 / d1 * phi1 - 0.5 * square(spin1) * sin(angle2) - phi2) / (1.25 - square(d2) / d1)
    return array([spin1, spin2, -(d2 * angular2 + phi1) / d1, angular2])

def step(s, action):
    y, torque = concatenate([s.angles, s.spins]), action - 1
    k1 = rates(y, torque)
    k2 = rates(y + DT / 2 * k1, torque)
    k3 = rates(y + DT / 2 * k2, torque)
    k4 = rates(y + DT * k3, torque)
    y += DT / 6 * (k1 + 2 * k2 + 2 * k3 + k4)

    s.angles = (y[:2] + pi) % (2 * pi) - pi
    s.spins = clip(y[2:], -TOP_SPEED, TOP_SPEED)
    raised = -cos(s.angles[0]) - cos(sum(s.angles)) > 1
    return 0 if raised else -1, raised

def observe(s):
    angle1, angle2 = s.angles
    return [cos(angle1), sin(angle1), cos(angle2), sin(angle2), s.spins]
