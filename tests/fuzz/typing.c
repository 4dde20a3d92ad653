/* The input is typed into the console, where it reaches the palette, a dialog and the filter. */
#include "tests/console/rig.h"
#include "tests/fuzz/fuzz.h"

FUZZ_TARGET(typing, .slow = true)
{
	rig_open("stop", 80, 24);
	rig_type(input.bytes);
	return true;
}
