# A quadrotor hovers at the origin, in gusts. It is a rigid body with four rotors in an X. Units are SI.
MASS, GRAVITY, DRAG, DT = 0.5, 9.81, 0.1, 0.01
INERTIA = array([0.0023, 0.0023, 0.004])
ARM, TWIST, LAG = 0.12, 0.016, 0.03  # a rotor's distance from each axis, its torque for each newton, and its time constant
TORQUES = array([[ARM, ARM, -ARM, -ARM], [-ARM, ARM, ARM, -ARM], [TWIST, -TWIST, TWIST, -TWIST]])
HOVER = MASS * GRAVITY / 4

max_episode_steps = 250
action_space = Box(-1, 1, 4)  # each rotor's thrust, from none to twice what hovering takes

def rotate(q, v):
    return v + 2 * cross(q[1:], cross(q[1:], v) + q[0] * v)

def reset(s):
    s.position = uniform(-1, 1, 3)
    s.velocity = uniform(-0.5, 0.5, 3)
    q = append(1, uniform(-0.2, 0.2, 3))
    s.attitude = q / norm(q)  # a quaternion, with w first
    s.spin = uniform(-1, 1, 3)  # in the body's frame
    s.thrusts = full(4, HOVER)

def step(s, action):
    gust = normal(0, 0.2, 3)
    for _ in range(2):
        s.thrusts += DT / LAG * (HOVER * (1 + action) - s.thrusts)
        force = rotate(s.attitude, array([0, 0, s.thrusts.sum()])) + gust - DRAG * s.velocity
        s.velocity += DT * (force / MASS - array([0, 0, GRAVITY]))
        s.position += DT * s.velocity
        s.spin += DT * (dot(TORQUES, s.thrusts) - cross(s.spin, INERTIA * s.spin)) / INERTIA
        w, v = s.attitude[0], s.attitude[1:]
        q = s.attitude + DT / 2 * append(-dot(v, s.spin), w * s.spin + cross(v, s.spin))
        s.attitude = q / norm(q)
    distance = norm(s.position)
    return 1 - distance / 3 - 0.02 * norm(s.spin), distance > 3

def observe(s):
    return [s.position, s.velocity, s.spin / 10, s.thrusts / HOVER] + [rotate(s.attitude, axis) for axis in eye(3)]
