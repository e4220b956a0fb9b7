"""Print prices.csv: half a year of synthetic hourly prices of electricity, in euros a MWh. No market's data is in it."""

import numpy as np
from numpy.typing import NDArray

DAYS = 182
rng = np.random.default_rng(0)
hours = np.arange(24)


def bump(at: float, width: float) -> NDArray[np.float64]:
    return np.exp(-np.square((hours - at) / width) / 2)


print("hour,price")
wind = noise = 0.0
for day in range(DAYS):
    # People use power in the morning and the evening, and less at weekends. Sun and wind make it cheap.
    demand = (0.5 if day % 7 >= 5 else 1) * (rng.uniform(10, 50) * bump(8, 1.5) + rng.uniform(20, 90) * bump(19, 2))
    sun = rng.uniform(0, 70) * bump(13, 2.5)
    for hour in hours:
        wind = 0.98 * wind + rng.normal(0, 4)
        noise = 0.5 * noise + rng.normal(0, 6)
        spike = rng.exponential(80) if rng.random() < 0.01 else 0
        print(f"{24 * day + hour},{75 + demand[hour] - sun[hour] - wind + noise + spike:.1f}")
