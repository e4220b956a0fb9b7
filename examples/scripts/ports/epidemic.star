# A made-up epidemic among a town's children, adults and old people. Each week, schools and workplaces may be closed.
PEOPLE = array([20000, 60000, 20000])
HOME = array([[2, 2, 0.5], [0.7, 3, 0.5], [0.5, 1.5, 2]])  # a person's contacts a day with each group
SCHOOL = array([[8, 1, 0], [0.3, 0, 0], [0, 0, 0]])
WORK = array([[0, 0, 0], [0, 5, 0.3], [0, 0.9, 0]])
SEVERE = array([0.002, 0.02, 0.15])  # the share of cases that need a hospital
BEDS = 150

max_episode_steps = 52
action_space = MultiBinary(2)  # whether schools are closed, and whether workplaces are

def reset(s):
    s.exposed = binomial(PEOPLE, 0.0005)
    s.susceptible = PEOPLE - s.exposed
    s.infectious = zeros(3)
    s.patients = 0

def step(s, action):
    contacts = HOME + (1 - action[0]) * SCHOOL + (1 - action[1]) * WORK
    overflow = 0
    for _ in range(7):
        infected = binomial(s.susceptible, -expm1(-0.04 * dot(contacts, s.infectious / PEOPLE)))
        fallen_ill = binomial(s.exposed, 1 / 3)
        removed = binomial(s.infectious, 1 / 5)
        s.susceptible -= infected
        s.exposed += infected - fallen_ill
        s.infectious += fallen_ill - removed
        s.patients += binomial(removed, SEVERE).sum() - binomial(s.patients, 1 / 10)
        overflow += max(s.patients - BEDS, 0)
    return -overflow / 500 - 0.3 * action[0] - action[1], sum(s.exposed + s.infectious) < 1

def observe(s):
    return [s.susceptible / PEOPLE, log1p(s.infectious) / 10, s.patients / BEDS]
