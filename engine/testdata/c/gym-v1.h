/* A policy that rltrain trained on "gym:depot:Depot-v0", with seed 1. Format 1.
 *
 *     float observation[RLTRAIN_OBSERVATION_SIZE], action[RLTRAIN_ACTION_SIZE];
 *     unsigned char allowed[RLTRAIN_MASK_SIZE];
 *     ... fill in the observation and the mask ...
 *     int error = rltrain_act(observation, allowed, action);
 *
 * It returns 0 and writes the action that an evaluation would take. Or it returns one of the
 * errors below, and leaves the action as it was.
 *
 * The observation is in the environment's own units: any normalisation happens inside.
 * A one-hot is 1 in the place of the value, and 0 in the others.
 *     [0] to [2]      observation["z"]: one-hot, for the values 0 to 2
 *     [3] to [4]      observation["a"][0]: as the environment gives it
 *     [5] to [6]      observation["a"][1]: 0 or 1
 *
 * The action is in the environment's own units too.
 *     [0]             action[0]: one of the values -1 to 1
 *     [1]             action[1]: one of the values 4 to 5
 *
 * The mask, `allowed`, has a byte for each choice, which is 0 to forbid it.
 * The policy was trained under a mask, and never learnt to avoid what that forbade. So a null
 * mask is an error. To allow everything, pass ones.
 *     [0] to [2]      whether action[0] may take the values -1 to 1
 *     [3] to [4]      whether action[1] may take the values 4 to 5
 *
 * Memory, on a 32-bit processor:
 *     flash           294 bytes of constants, and under 2 KB of code
 *     stack           36 bytes of numbers, and under 256 more for the calls
 * Each source file that calls rltrain_act gets its own copy of the constants. There is no heap
 * and no state, so threads and interrupts may call it at once.
 *
 * This is C99 and C++11, in single precision only. Link with the math library (-lm).
 */
#ifndef RLTRAIN_H_7783951FEF71B170
#define RLTRAIN_H_7783951FEF71B170

#ifdef RLTRAIN_FORMAT_VERSION
#error "Another policy has these names. Export one of the two with another --c-prefix."
#endif

#include <math.h>

#define RLTRAIN_FORMAT_VERSION 1

#define RLTRAIN_OBSERVATION_SIZE 7
#define RLTRAIN_ACTION_SIZE 2
#define RLTRAIN_MASK_SIZE 5

#define RLTRAIN_OK 0
#define RLTRAIN_ERROR_NULL 1          /* observation or action is null */
#define RLTRAIN_ERROR_OBSERVATION 2   /* a number of it is NaN or infinite */
#define RLTRAIN_ERROR_MASK_NEEDED 3   /* allowed is null, and the policy needs a mask */
#define RLTRAIN_ERROR_MASK_UNUSABLE 4 /* allowed is not null, and the actions are continuous */
#define RLTRAIN_ERROR_NO_CHOICE 5     /* the mask forbids every value of a number of the action */
#define RLTRAIN_ERROR_OUTPUT 6        /* the network overflowed on this observation */

static inline int rltrain_act(const float *observation, const unsigned char *allowed, float *action);

/* What follows is private, and may change with any export. */

static const float rltrain_input_means[7] = {
    2.91666359e-01f, 3.33332986e-01f, 3.74999613e-01f, 4.31102626e-02f, -1.65325124e-02f, 5.52082777e-01f,
    4.68749523e-01f,
};

static const float rltrain_input_factors[7] = {
    2.20007157e+00f, 2.12131596e+00f, 2.06558681e+00f, 1.67329407e+00f, 1.80628216e+00f, 2.01093531e+00f,
    2.00391364e+00f,
};

static const float rltrain_weights0[28] = {
    3.48978221e-01f, 1.87909931e-01f, 4.59598243e-01f, -6.18371904e-01f, 4.21622485e-01f, 6.64644063e-01f,
    -5.55789508e-02f, -1.17025733e+00f, -4.40004945e-01f, -6.52295828e-01f, 3.15786093e-01f, 1.17345214e-01f,
    -3.99377942e-01f, -1.09957612e+00f, 6.79552317e-01f, -3.31245005e-01f, 1.00339878e+00f, -5.28216839e-01f,
    1.09352374e+00f, 3.84440899e-01f, -7.49020994e-01f, 1.25172532e+00f, 9.17705476e-01f, 1.82236463e-01f,
    -1.79617003e-01f, 3.45968276e-01f, 3.13824892e-01f, -2.29505479e-01f,
};

static const float rltrain_biases0[4] = {
    4.03525501e-01f, -5.71347237e-01f, 2.12893009e-01f, 2.63703316e-01f,
};

static const float rltrain_weights1[20] = {
    -2.46619493e-01f, -1.40105441e-01f, 1.87090784e-01f, 1.74318373e-01f, -1.74939260e-01f, 7.12562203e-01f,
    2.39859819e-01f, -7.67742455e-01f, -2.49269500e-01f, 2.50154644e-01f, 8.44539225e-01f, -1.42197385e-01f,
    -4.46953148e-01f, 5.44854879e-01f, -5.30986071e-01f, 1.91511676e-01f, -4.29968446e-01f, 1.82919592e-01f,
    -3.06055844e-02f, 3.22092287e-02f,
};

static const float rltrain_biases1[5] = {
    -3.89428258e-01f, -4.41456540e-03f, 2.63015598e-01f, 3.25522432e-03f, -3.25521105e-03f,
};

static const unsigned char rltrain_choices[2] = {
    3, 2,
};

static const long rltrain_starts[2] = {
    -1, 4,
};

/* Gives 0 for a finite number, 1 for an infinity and 2 for NaN. It reads bytes, because
 * -ffast-math deletes isfinite and isnan. The bits of 1 and 2 together are the exponent's, in
 * any byte order, and -1 adds the sign. */
static inline int rltrain_classify(const float *number)
{
    static const float marks[3] = {1.0f, 2.0f, -1.0f};
    const unsigned char *one = (const unsigned char *)&marks[0];
    const unsigned char *two = (const unsigned char *)&marks[1];
    const unsigned char *minus_one = (const unsigned char *)&marks[2];
    const volatile unsigned char *bytes = (const volatile unsigned char *)number;
    int fraction = 0;
    for (unsigned i = 0; i < sizeof(float); i++) {
        const int bits = bytes[i];
        if ((one[i] | two[i]) & ~bits) return 0;
        fraction |= bits & ~(minus_one[i] | two[i]);
    }
    return fraction ? 2 : 1;
}

/* The built-in is one instruction even under -O0 or -ffreestanding. There fmaf would be a call,
 * which newlib answers in software. */
#ifdef __GNUC__
#define RLTRAIN_FMA __builtin_fmaf
#else
#define RLTRAIN_FMA fmaf
#endif

static inline float rltrain_clip(float x, float low, float high)
{
    return x < low ? low : x > high ? high : x;
}

/* This is training's own tanh. Each library's tanhf rounds in another way. */
static inline float rltrain_activation(float x)
{
    const float s = x * x < 76.5625f ? x * x : 76.5625f;
    float p = RLTRAIN_FMA(1.3870443e-08f, s, 2.0979867e-05f);
    float q = RLTRAIN_FMA(7.9870944e-07f, s, 0.00033224805f);
    p = RLTRAIN_FMA(p, s, 0.0035181306f);
    q = RLTRAIN_FMA(q, s, 0.025962802f);
    p = RLTRAIN_FMA(p, s, 0.13400029f);
    q = RLTRAIN_FMA(q, s, 0.46733353f);
    p = RLTRAIN_FMA(p, s, 1.0f);
    q = RLTRAIN_FMA(q, s, 1.0f);
    return rltrain_clip(x * p / q, -1.0f, 1.0f);
}

/* Takes a layer's input from the observation if it is the first, and else from the sums of the
 * layer before. The weights are [in][out]. Every sum is fused multiply-adds in the order of the
 * inputs, as in training, which leaves a compiler nothing to contract. */
static inline int rltrain_layer(int first, const float *x, long in, const float *weights, const float *biases, float *y, long out)
{
    for (long o = 0; o < out; o++) y[o] = biases[o];
    for (long i = 0; i < in; i++) {
        float input = x[i];
        if (first) input = rltrain_clip((input - rltrain_input_means[i]) * rltrain_input_factors[i], -1.00000000e+01f, 1.00000000e+01f);
        if (!first && rltrain_classify(&x[i]) == 2) return RLTRAIN_ERROR_OUTPUT;
        if (!first) input = rltrain_activation(input);
        for (long o = 0; o < out; o++) y[o] = RLTRAIN_FMA(input, *weights++, y[o]);
    }
    return RLTRAIN_OK;
}

/* Gives a score for each choice. */
static inline int rltrain_score(const float *observation, float *scores)
{
    float others[4];
    if (rltrain_layer(1, observation, 7, rltrain_weights0, rltrain_biases0, others, 4)) return RLTRAIN_ERROR_OUTPUT;
    if (rltrain_layer(0, others, 4, rltrain_weights1, rltrain_biases1, scores, 5)) return RLTRAIN_ERROR_OUTPUT;
    for (long i = 0; i < RLTRAIN_MASK_SIZE; i++) {
        if (rltrain_classify(&scores[i])) return RLTRAIN_ERROR_OUTPUT;
    }
    return RLTRAIN_OK;
}

static inline int rltrain_act(const float *observation, const unsigned char *allowed, float *action)
{
    float scores[5];
    if (!observation || !action) return RLTRAIN_ERROR_NULL;
    if (!allowed) return RLTRAIN_ERROR_MASK_NEEDED;
    for (long i = 0; i < RLTRAIN_OBSERVATION_SIZE; i++) {
        if (rltrain_classify(&observation[i])) return RLTRAIN_ERROR_OBSERVATION;
    }
    const int error = rltrain_score(observation, scores);
    if (error) return error;

    /* Each number takes the first of its best allowed choices. It waits in the place of a score
     * that is no longer needed, until every number is known to have a choice. */
    for (long i = 0, first = 0; i < RLTRAIN_ACTION_SIZE; first += rltrain_choices[i++]) {
        long best = -1;
        for (long c = first; c < first + rltrain_choices[i]; c++) {
            if (allowed && !allowed[c]) continue;
            if (best < 0 || scores[c] > scores[best]) best = c;
        }
        if (best < 0) return RLTRAIN_ERROR_NO_CHOICE;
        scores[i] = (float)(best - first + rltrain_starts[i]);
    }
    for (long i = 0; i < RLTRAIN_ACTION_SIZE; i++) action[i] = scores[i];
    return RLTRAIN_OK;
}

#endif
