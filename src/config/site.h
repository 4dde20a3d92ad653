/* These readers take the window's keys about the site around the cluster. */
#pragma once

#include "config/yaml.h"

/* Each reader fills a struct window. */
yaml_reader site_read_probes, site_read_canary, site_read_netbox, site_read_gates;
