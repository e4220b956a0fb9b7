// The macros that trace.Assembly describes, for AVX-512.
#define WIDTH 64
#define LESS(b, a, to) VCMPPS $0x11, b, a, K1; VPMOVM2D K1, to
#define NOT(a, to) VPTERNLOGD $0x55, a, Z15, to
#define SELECT(then, otherwise, condition, to) VPMOVD2M condition, K1; VBLENDMPS then, otherwise, K1, to
#define IF_NONE(condition, label) VPMOVD2M condition, K1; KORTESTW K1, K1; JZ label
