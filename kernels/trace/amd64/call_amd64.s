// It is not NOSPLIT, since the check of the stack is where the scheduler and the collector can stop the goroutine. A signal
// that arrives in the routine finds no function there, and so leaves it running; profiles count it as external code.
TEXT ·call(SB), 0, $8-32
	MOVQ routine+0(FP), AX
	MOVQ scratch+8(FP), BX
	MOVQ rows+16(FP), R9
	MOVQ vectors+24(FP), R8
	CALL AX
	RET
