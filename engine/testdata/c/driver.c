/* Answers the requests in the file "requests", in the file "answers". policies.h includes the
 * headers, and defines POLICIES.
 *
 * A request is a policy's number, some flags, an observation and any mask. An answer is what the
 * call returned, and the action, which was all 77 before. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "policies.h"

enum { WITH_MASK = 1, NULL_OBSERVATION = 2, NULL_ACTION = 4, IN_PLACE = 8 };

struct policy {
    int (*act)(const float *, const unsigned char *, float *);
    size_t observations, actions, choices;
};

#define POLICY(lower, upper) {lower##_act, upper##_OBSERVATION_SIZE, upper##_ACTION_SIZE, upper##_MASK_SIZE},
static const struct policy policies[] = {POLICIES};

int main(void)
{
    FILE *in = fopen("requests", "rb"), *out = fopen("answers", "wb");
    int32_t head[2];
    if (!in || !out) return 1;
    while (fread(head, sizeof head, 1, in) == 1) {
        const struct policy *p = &policies[head[0]];
        const int32_t flags = head[1];
        /* Nothing is spare, so the sanitiser sees any step past an end. */
        float *observation = (float *)malloc(p->observations * sizeof(float));
        float *action = flags & IN_PLACE ? observation : (float *)malloc(p->actions * sizeof(float));
        unsigned char *allowed = flags & WITH_MASK ? (unsigned char *)malloc(p->choices ? p->choices : 1) : NULL;
        for (size_t i = 0; i < p->actions; i++) action[i] = 77.0f;
        if (fread(observation, sizeof(float), p->observations, in) != p->observations) return 1;
        if (allowed && fread(allowed, 1, p->choices, in) != p->choices) return 1;
        const int32_t code = p->act(flags & NULL_OBSERVATION ? NULL : observation, allowed, flags & NULL_ACTION ? NULL : action);
        fwrite(&code, sizeof code, 1, out);
        fwrite(action, sizeof(float), p->actions, out);
        if (action != observation) free(action);
        free(observation);
        free(allowed);
    }
    return fclose(in) || fclose(out);
}
