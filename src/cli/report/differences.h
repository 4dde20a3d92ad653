/* The differences are what changed in the cluster between a replacement's two inventories. */
#pragma once

#include "cli/report/entry.h"

/* Returns an object that maps each set that the record has read to its members. */
json_t *differences_inventory(const struct record *record);
/* Fills the lists "differences" and "not_compared" of a replacement's entry. `before` may be NULL. */
void differences_list(json_t *try, json_t *before, json_t *after);
