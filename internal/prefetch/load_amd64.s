#include "textflag.h"

// One instruction for each cache line of 64 bytes.
TEXT ·load(SB), NOSPLIT, $0-16
	MOVQ start+0(FP), AX
	MOVQ length+8(FP), BX
	ADDQ AX, BX
	ANDQ $-64, AX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, BX
	JCS        line
	RET
