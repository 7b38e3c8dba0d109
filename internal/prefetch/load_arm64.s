#include "textflag.h"

// One instruction for each cache line of 64 bytes.
TEXT ·load(SB), NOSPLIT, $0-16
	MOVD start+0(FP), R0
	MOVD length+8(FP), R1
	ADD  R0, R1
	AND  $-64, R0

line:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	CMP  R1, R0
	BLO  line
	RET
