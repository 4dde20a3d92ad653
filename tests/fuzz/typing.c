/* Keys, through the palette, a dialog and the filter. */
#include "tests/console/rig.h"
#include "tests/fuzz/fuzz.h"

bool
fuzz_typing(struct fuzz_input input)
{
	rig_open("stop", 80, 24);
	rig_type(input.bytes);
	return true;
}
