/* Readers for the values that windows and runbooks hold. Each refuses what is not of its form. */
#pragma once

#include "config/yaml.h"

#define VALUE_UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

yaml_reader value_name;      /* const char *: safe as a file name and as a word on screen */
yaml_reader value_node_name; /* const char * */
yaml_reader value_ip;        /* const char *: canonical */
yaml_reader value_endpoint;  /* const char *: a URL or a host, without credentials */
yaml_reader value_url;       /* const char *: the same, with its scheme */
yaml_reader value_secret;    /* secret_ref */
yaml_reader value_roles;     /* unsigned */
yaml_reader value_config;    /* struct pairs: RKE2 settings, without secrets */

/* Letters, digits and `punctuation`, at most `most` of them, starting and ending with a letter or digit. */
bool value_is_word(const char *text, const char *punctuation, size_t most);
