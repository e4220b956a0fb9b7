// The macros that trace.Assembly describes, for AVX2.
#define WIDTH 32
#define LESS(b, a, to) VCMPPS $0x11, b, a, to
#define NOT(a, to) VPCMPEQD Y15, Y15, Y15; VXORPS a, Y15, to
#define SELECT(then, otherwise, condition, to) VBLENDVPS condition, then, otherwise, to
#define IF_NONE(condition, label) VTESTPS condition, condition; JZ label
