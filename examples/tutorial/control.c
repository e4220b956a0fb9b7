#include <stdio.h>
#include "heater.h"

int main(void) {
    const float observation[] = {2.0f, 20.5f, 21.0f}; /* outside, room and target, in degrees */
    float power[1];
    if (rltrain_act(observation, NULL, power) != 0) return 1;
    printf("heat with %.1f kW\n", power[0]);
    return 0;
}
